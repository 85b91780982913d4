"""A wheel needs nothing from the checkout. scripts/try-installation.sh goes on to install it and run the demo."""

import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from tests.support.sandboxes import local_backend

pytestmark = pytest.mark.sandbox

CHECKOUT = Path(__file__).parents[2]
USE = """
import sys
from pathlib import Path
import sandboxes

assert Path(sandboxes.__file__).is_relative_to(Path.cwd())
sandbox = sandboxes.choose_backend("local", sandboxes.SandboxSettings()).start(sandboxes.SandboxSpec(Path(sys.argv[1])))
print(sandbox.run("chromium --version && blender --help", 120).exit_code)
sandbox.close()
"""


def test_the_wheel_holds_every_file_and_starts_a_sandbox(tmp_path, workspace):
    local_backend()
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=CHECKOUT, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    packages = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["importlinter"]["root_packages"]
    tracked = subprocess.check_output(["git", "ls-files", "-z", *packages], cwd=CHECKOUT, text=True).split("\0")[:-1]
    with zipfile.ZipFile(wheel) as archive:
        assert set(tracked) - set(archive.namelist()) == set()
        assert archive.read("sandboxes/docker/Dockerfile.sandbox") == (CHECKOUT / "Dockerfile.sandbox").read_bytes()

    subprocess.run(["unzip", "-q", wheel, "-d", tmp_path / "site"], check=True)
    assert subprocess.check_output([sys.executable, "-c", USE, workspace], cwd=tmp_path / "site", text=True) == "0\n"
