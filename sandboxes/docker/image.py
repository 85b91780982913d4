"""Builds Dockerfile.sandbox."""

import io
import tarfile
from collections import deque
from collections.abc import Mapping
from pathlib import Path

from paragone_base import InputError, MachineError
from paragone_base.files import hash_json
from sandboxes.docker.engine import Engine, asking_engine
from sandboxes.settings import SandboxSettings, wanted_versions
from sandboxes.toolchain.cache import Progress, build_lock, cache_place
from sandboxes.toolchain.versions import FOLDER, as_toml

DOCKERFILE = Path(__file__).with_name("Dockerfile.sandbox")
_PLATFORM = "linux/amd64"  # Blender has no wheel for Linux on Arm.
_STAGES = {
    "system": "Installing Chromium and Python",
    "vendor": "Fetching three.js and Rapier",
    "python": "Installing Blender, Playwright and Pillow",
}


class Image:
    """The sandbox's Docker image.

    Its tag is a hash of the Dockerfile, the versions, debian-packages.txt and install.py. The base image, build network
    and CA bundle do not change it.
    """

    def __init__(self, engine: Engine, settings: SandboxSettings) -> None:
        self._api = engine.api
        self._settings = settings
        versions = wanted_versions(settings)
        self._base = settings.base_image or default_base(versions)
        self._context = {
            "Dockerfile": DOCKERFILE.read_text(encoding="utf-8"),
            "sandboxes/toolchain/versions.toml": as_toml(versions),
        }
        for name in ("debian-packages.txt", "install.py"):
            self._context[f"sandboxes/toolchain/{name}"] = (FOLDER / name).read_text(encoding="utf-8")
        self.tag = f"paragone-sandbox:{hash_json(self._context)[:16]}"

    def find(self) -> str | None:
        """The image's id, or None if it is not built."""
        with asking_engine("look for the sandbox's image"):
            return next((str(image["Id"]) for image in self._api.images(self.tag)), None)

    def build(self, progress: Progress, *, afresh: bool = False) -> str:
        """Build the image unless it exists, and return its id. `afresh` always builds, without the layer cache."""
        if not afresh and (found := self.find()):
            return found
        with build_lock(cache_place("image", self.tag), progress):
            if afresh or not self.find():
                self._build(progress, afresh)
        if found := self.find():
            return found
        raise MachineError("Docker ended the build without an image. Run `paragone sandbox build` again.")

    def _build(self, progress: Progress, afresh: bool) -> None:
        files = {name: text.encode() for name, text in self._context.items()}
        if bundle := self._settings.ca_bundle:
            try:
                files["ca-bundle.crt"] = bundle.expanduser().read_bytes() + b"\n"
            except OSError as error:
                raise InputError(f"Cannot read the CA bundle {bundle}: {error.strerror}.") from None
        progress(f"Building the Docker image {self.tag} on {self._base} (once; a few minutes, about 2 GB)")
        last_lines: deque[str] = deque(maxlen=4)
        with asking_engine("build the sandbox's image"):
            for event in self._api.build(
                fileobj=_archive(files),
                custom_context=True,
                tag=self.tag,
                buildargs={"BASE_IMAGE": self._base},
                network_mode=self._settings.build_network,
                platform=_PLATFORM,
                nocache=afresh,
                rm=True,
                forcerm=True,
                decode=True,
            ):
                if "error" in event:
                    said = " ".join(last_lines).replace("\x1b[91m", "").replace("\x1b[0m", "")[-500:]
                    raise MachineError(
                        f"Could not build the Docker image: {(said or event['error']).rstrip('.')}. Check the versions "
                        "and the network, and see --base-image, --network and --ca-bundle of `paragone sandbox build`."
                    )
                for line in filter(None, map(str.strip, event.get("stream", "").splitlines())):
                    if line.startswith("Step "):
                        last_lines.clear()
                        if " AS " in line and (stage := _STAGES.get(line.split()[-1])):
                            progress(stage)
                    elif not line.startswith(("--->", "Removing intermediate")):
                        last_lines.append(line)


def default_base(versions: Mapping[str, str]) -> str:
    """The base image to use if the settings name none: Debian with the wanted Node.js."""
    return f"node:{versions['node']}-bookworm-slim"


def _archive(files: Mapping[str, bytes]) -> io.BytesIO:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    archive.seek(0)
    return archive
