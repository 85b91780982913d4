"""The normaliser's part of the [music] settings."""

from pydantic import Field

from paragone_base.settings import Section


class AudioSettings(Section):
    """What the method leaves open. These are part of the [music] table."""

    # Meter a mono track as it plays, from two speakers.
    dual_mono: bool = False
    # Leave a quiet track that peaks above the ceiling as it is, and do not turn it down.
    hold_hot_tracks: bool = True
    downmix: bool = True
    length_tolerance: float = Field(default=0.25, gt=0)


DEFAULTS = AudioSettings()
