"""Music models: from a prompt to a normalised track in the run store."""

from harness.music.settings import MusicSettings

__all__ = ["MusicSettings"]
