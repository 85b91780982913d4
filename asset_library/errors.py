"""Why one pack could not be had. A sync reports these and goes on with the others."""

from paragone_base.errors import InputError


class PackError(InputError):
    """A pack cannot be fetched or used, and trying again at once would not help."""


class NotFound(PackError):
    """The source has no such page or file."""


class SourceDown(PackError):
    """The source did not answer properly in any try. A later sync may succeed."""


class AskedToStayAway(SourceDown):
    """The source asked for a long pause, so nothing more is requested from it in this sync."""


class ChangedPack(PackError):
    """The files are not those that the lock names."""


class UnusableFile(PackError):
    """One model or picture is at fault. The rest of its pack may be good."""
