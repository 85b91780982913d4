"""The error for a file that cannot be normalised."""

from paragone_base import InputError


class AudioError(InputError):
    """One file cannot be normalised. The message leaves out the file's name, which the caller knows."""

    @property
    def cause(self) -> str:
        """The first sentence. The remedy that follows is for someone who can make the file again."""
        return str(self).partition(". ")[0].rstrip(".") + "."
