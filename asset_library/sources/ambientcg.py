"""ambientCG: materials and HDRIs, as zips, through version 3 of its API."""

from pathlib import Path

from pydantic import BaseModel

from asset_library.errors import NotFound, PackError
from asset_library.packs import Entry, Listing
from asset_library.sources.protocol import Source, parsed
from asset_library.web import Web


class _Download(BaseModel):
    attributes: str
    extension: str
    url: str
    size: int | None = None


class _Centimetres(BaseModel):
    """A material's real size, with 0 where it is unknown."""

    width: float | None = 0
    height: float | None = 0


class _Asset(BaseModel):
    id: str
    title: str = ""
    tags: list[str] = []
    dimensions: _Centimetres | None = None
    downloads: list[_Download]


class _Reply(BaseModel):
    assets: list[_Asset]


def page(entry: Entry) -> str:
    """The asset's page on ambientCG."""
    return f"https://ambientcg.com/a/{entry.id}"


def fetch(entry: Entry, web: Web, folder: Path) -> tuple[Listing, Path]:
    """Download the zip of the entry's resolution into `folder`, with the asset's listing."""
    reply = parsed(_Reply, web.json(f"/api/v3/assets?id={entry.id}&include=title,tags,dimensions,downloads"))
    asset = next((asset for asset in reply.assets if asset.id.lower() == entry.id.lower()), None)
    if not asset:
        raise NotFound("The source has no asset of this id. Check the catalog's entry.")
    zips = {download.attributes.lower(): download for download in asset.downloads if download.extension == "zip"}
    download = zips.get(f"{entry.resolution}-jpg") or zips.get(entry.resolution)  # A material's, or an HDRI's.
    if not download:
        raise PackError(f"The source has no {entry.resolution} zip for it. Choose another resolution.")
    size = asset.dimensions or _Centimetres()
    listing = Listing(
        page=page(entry),
        tags=(asset.title, *asset.tags),
        authors=("ambientCG",),
        metres=(size.width / 100, size.height / 100) if size.width and size.height else None,
    )
    return listing, web.download(download.url, folder / "pack.zip", download.size)


SOURCE = Source("ambientCG", lambda addresses: addresses.ambientcg, page, fetch, "https://docs.ambientcg.com/license/")
