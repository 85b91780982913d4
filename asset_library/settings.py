"""The [assets] section."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from paragone_base.files import cache_folder
from paragone_base.settings import Section, Settings

Address = Annotated[str, Field(pattern=r"^https?://[^\s/]+\S*$")]


class Addresses(Section):
    """Where each source is reached. Change one to use a mirror."""

    polyhaven: Address = "https://api.polyhaven.com"
    ambientcg: Address = "https://ambientcg.com"
    kenney: Address = "https://kenney.nl"
    github: Address = "https://codeload.github.com"


class AssetSettings(Section):
    """The `[assets]` table."""

    folder: Path = Field(default_factory=lambda: cache_folder() / "assets")
    lock: Path = Path("assets.lock")
    catalog: Path = Path(__file__).with_name("built_in_catalog")
    addresses: Addresses = Addresses()
    tries: int = Field(default=5, ge=1, le=100)
    first_wait: float = Field(default=2, ge=0)
    pause: float = Field(default=0.2, ge=0)
    timeout: float = Field(default=60, gt=0)
    max_pack_mib: int = Field(default=2048, ge=1)
    max_pack_files: int = Field(default=50_000, ge=1)

    @classmethod
    def read(cls, settings: Settings) -> Self:
        """Read the [assets] table, with its paths resolved against the settings file."""
        section = settings.section("assets", cls)
        paths = {name: settings.resolve(getattr(section, name)) for name in ("folder", "lock", "catalog")}
        return section.model_copy(update=paths)

    @property
    def max_pack_bytes(self) -> int:
        """`max_pack_mib` in bytes."""
        return self.max_pack_mib * 2**20
