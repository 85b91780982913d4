"""The settings of the music pipeline."""

from typing import Self

from pydantic import Field

from harness.audio.settings import AudioSettings
from paragone_base.settings import Settings


class MusicSettings(AudioSettings):
    """The [music] table. Times are in seconds."""

    call_timeout: float = Field(default=900, gt=0, le=86_400)
    job_timeout: float = Field(default=1800, gt=0, le=86_400)
    poll_seconds: float = Field(default=5, gt=0, le=600)

    @classmethod
    def read(cls, settings: Settings, dual_mono: bool = False) -> Self:
        """Read the [music] table. `dual_mono` is the --dual-mono flag, which can only turn the setting on."""
        table = settings.section("music", cls)
        return table.model_copy(update={"dual_mono": dual_mono or table.dual_mono})
