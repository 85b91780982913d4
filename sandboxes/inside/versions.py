"""Prints the versions that this sandbox really holds, as JSON."""

import json
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path


def main() -> None:
    """Print each tool's version, or exit with an error if Node.js or Chromium does not run."""
    programs = {name: subprocess.Popen([name, "--version"], stdout=subprocess.PIPE) for name in ("node", "chromium")}
    found = {
        name: json.loads(Path("/opt/vendor", name, "package.json").read_bytes())["version"]
        for name in ("three", "rapier")
    }
    found |= {"blender": version("bpy"), "python": platform.python_version()}
    for name, program in programs.items():
        if not (number := re.search(r"[0-9]+(\.[0-9]+)+", program.communicate()[0].decode())):
            raise SystemExit(f"{name} does not run")
        found[name] = number[0]
    print(json.dumps(found | {name: version(name) for name in ("playwright", "pillow")}))


if __name__ == "__main__":
    main()
