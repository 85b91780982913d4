"""The folder for the scene host: each scene with its confinement written in, as a static host sends no headers."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files as package_files
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from harness.store import RunStore, StoredAttempt
from paragone.publishing.folder import File
from paragone.publishing.media import require_intact
from paragone_base import VERSION, InputError
from paragone_base.files import hash_json
from paragone_base.text import without_secrets
from sandboxes.inside.scene_server import CONTENT_POLICY, FRAME_SANDBOX
from sandboxes.inside.serving.files import ENTRY_PAGE, VENDOR_NAME, content_type, list_files, open_file, with_script

SCENES = "scenes"
OWNED = (SCENES, "_headers", ".nojekyll")

# Not the scene server's hidden folder, which some hosts do not send.
_GUARD = "paragone-guard/guard.js"
_URL = re.compile(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(/[\w.~%/-]*)?", re.IGNORECASE | re.ASCII)
# What a web server might run, where it should only send it.
_PROGRAM = re.compile(r"\.(php\d?|pht(ml)?|phar|cgi|pl|py|rb|sh|as[hpm]x?|jspx?|cfm|s?stm|shtml?|config)(\.|$)", re.I)
_TEXT = (".html", ".htm", ".js", ".mjs", ".cjs", ".json", ".css", ".txt", ".md")
_LIBRARY = re.compile(rf"(?<![\w-]){VENDOR_NAME}/(?=(three|rapier)\b)")
_BUILT_ADDRESS = re.compile(rf"""["'`/]{VENDOR_NAME}/?(["'`]|\$\{{)""".encode())
# Netlify and Cloudflare Pages read this file. Only a header confines a worker, or a scene that is opened on its own.
_HEADERS = f"""/*
  Content-Security-Policy: {CONTENT_POLICY}; sandbox {FRAME_SANDBOX}
  Origin-Agent-Cluster: ?1
  Referrer-Policy: no-referrer
  X-Content-Type-Options: nosniff
  X-DNS-Prefetch-Control: off
"""


def checked_url(url: str) -> str:
    """Validate the scene host's address, and end it with a slash. Raises InputError for a query or a login."""
    if not _URL.fullmatch(url := url.strip()):
        raise InputError(
            f"{url[:80]!r} cannot be the scenes' address. Give one such as https://scenes.example.net/, "
            "with no query or password."
        )
    return url.rstrip("/") + "/"


def folder_beside(site: Path) -> Path:
    """Where a site's scenes go by default."""
    return (site if site.name not in ("", "..") else site.resolve()).with_name(f"{site.resolve().name}-scenes")


def origin_of(url: str) -> str:
    """A URL's scheme, host and port, as a Content-Security-Policy names an origin."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def scene_files(store: RunStore, scenes: dict[str, StoredAttempt]) -> dict[str, File]:
    """All that the scene host holds. `scenes` is by folder name."""
    files = {"_headers": File.of(_HEADERS.encode()), ".nojekyll": File.of(b"")}
    guard = File.of(package_files("sandboxes.inside.serving").joinpath("guard.js").read_bytes())
    libraries: dict[str, Path] = {}
    for folder, stored in scenes.items():
        vendor = store.vendor(stored.record.vendor or "none")
        sizes = {name: size for name, size in list_files(stored.output) if _is_published(name)}
        # The libraries are far larger than most scenes, so scenes share one copy wherever their code allows it.
        shared = f"{VENDOR_NAME}/{vendor.name[:16]}" if _can_share(stored.output, list(sizes)) else None
        libraries[f"{SCENES}/{shared or f'{folder}/{VENDOR_NAME}'}"] = vendor
        source = hash_json([stored.record.entry_hash, shared, VERSION, CONTENT_POLICY])[:16]
        check = cache(partial(require_intact, stored))
        for name, size in sizes.items():
            files[f"{SCENES}/{folder}/{name}"] = File(size, source, partial(_scene_file, stored, name, shared, check))
        files[f"{SCENES}/{folder}/{_GUARD}"] = guard
    for folder, vendor in libraries.items():
        for name, size in list_files(vendor):
            if _is_published(name):
                files[f"{folder}/{name}"] = File(size, vendor.name[:16], partial(_read, vendor, name))
    return files


def _is_published(name: str) -> bool:
    """Hidden files, such as .env, .git and .htaccess, hold keys or steer a server."""
    return not (_PROGRAM.search(PurePosixPath(name).name) or any(part.startswith(".") for part in name.split("/")))


def _can_share(root: Path, names: list[str]) -> bool:
    """Whether every mention of the libraries is a plain address, which can be pointed at the shared copy."""
    if any(VENDOR_NAME in name.split("/") for name in names):
        return False
    return not any(_BUILT_ADDRESS.search(_read(root, name)) for name in names if name.lower().endswith(_TEXT))


def _read(root: Path, name: str) -> bytes:
    if (file := open_file(root, name)) is None:
        raise InputError(f"Cannot read {root / name}. Check its permissions, and publish again.")
    with file:
        return file.read()


def _scene_file(stored: StoredAttempt, name: str, shared: str | None, check: Callable[[], None]) -> bytes:
    check()
    data = _read(stored.output, name)
    if name.lower().endswith(_TEXT):
        text = without_secrets(data.decode("latin-1"))
        data = (_LIBRARY.sub(f"../{shared}/", text) if shared else text).encode("latin-1")
    if content_type(name) != content_type(ENTRY_PAGE):
        return data
    # A static host may name no character set, and the page's own tag is now too far in to be seen.
    head = (
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{CONTENT_POLICY}">'
        '<meta name="referrer" content="no-referrer"><meta http-equiv="x-dns-prefetch-control" content="off">'
        f'<script src="{"../" * name.count("/")}{_GUARD}" data-total="0"></script>'
    )
    # These go first of all: behind anything of the scene's, even what looks like a comment, a browser may ignore them.
    mark = next((mark for mark in (BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE) if data.startswith(mark)), b"")
    has_doctype = b"<!doctype" in data[: 2**16].replace(b"\0", b"").lower()
    return with_script(mark, "<!doctype html>" * has_doctype + head) + data.removeprefix(mark)
