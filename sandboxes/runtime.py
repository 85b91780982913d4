"""An agent's own interpreter and packages. They are installed once on the host, and both back ends mount them."""

import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from paragone_base import MachineError
from sandboxes.local.installers import install_conda, install_pip, run_step
from sandboxes.toolchain.cache import Progress, build_once, cache_place

RUNTIME = "/opt/agent"


@dataclass(frozen=True)
class Runtime:
    """The pip and npm packages of an external agent.

    `python` and `node` are versions. Each is installed only if there are packages for it.
    """

    python: str
    pip: tuple[str, ...]
    node: str
    npm: tuple[str, ...]

    def install(self, conda_channel: str, progress: Progress) -> Path:
        """Install the packages in the cache unless they are there, and return the folder to mount at RUNTIME."""
        if sys.platform != "linux":
            raise MachineError("An agent's packages can be installed only on Linux. Run this on a Linux machine.")
        place = cache_place("agent", asdict(self))
        build_once(place, lambda folder: self._build(folder / "prefix", conda_channel, progress), progress)
        return place / "prefix"

    def _build(self, prefix: Path, conda_channel: str, progress: Progress) -> None:
        specs = [f"python {self.python}.*", "pip"] if self.pip else []
        specs += [f"nodejs {self.node}.*"] if self.npm else []
        names = [f"Python {self.python}"] * bool(self.pip) + [f"Node.js {self.node}"] * bool(self.npm)
        progress(f"Installing {', '.join(self.pip + self.npm)} with {' and '.join(names)} (once)")
        install_conda(f"install {' and '.join(names)}", conda_channel, prefix, RUNTIME, specs)
        if self.pip:
            install_pip(f"install {', '.join(self.pip)}", prefix, RUNTIME, self.pip)
        if self.npm:
            with tempfile.TemporaryDirectory(dir=prefix.parent) as cache:
                npm = [prefix / "bin/node", prefix / "bin/npm", "install", "--global", f"--prefix={prefix}"]
                quiet = ["--loglevel=error", "--no-audit", "--no-fund", f"--cache={cache}"]
                run_step(f"install {', '.join(self.npm)}", [*npm, *quiet, *self.npm], prefix)
        run_step("open the agent to the sandbox's user", ["chmod", "-R", "go+rX", prefix], prefix)
