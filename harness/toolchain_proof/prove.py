"""Every proof, in order."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from harness.checker import Checker
from harness.toolchain_proof.confinement import prove_isolation, prove_limits
from harness.toolchain_proof.proof import Proof
from harness.toolchain_proof.scenes import prove_blender, prove_rapier, prove_webgl
from sandboxes import Backend, SandboxSettings, Toolchain, wanted_versions
from sandboxes.toolchain.versions import NAMES, satisfies


def prove(
    backend: Backend, settings: SandboxSettings, progress: Callable[[str], None], out: Path | None = None
) -> list[Proof]:
    """Test the sandbox's versions, rendering, physics, Blender export, isolation and limits.

    Builds the toolchain first, if need be. `out` keeps a folder of evidence for each scene.
    """
    toolchain = backend.prepare(progress)
    checker = Checker(backend, toolchain, settings.limits)
    proofs = prove_versions(toolchain, wanted_versions(settings))
    with tempfile.TemporaryDirectory(prefix="paragone-") as scratch:
        for doing, prove_scene in (
            ("Drawing a WebGL2 frame", prove_webgl),
            ("Stepping a Rapier world", prove_rapier),
            ("Exporting a model from Blender and loading it in three.js", prove_blender),
        ):
            progress(doing)
            proofs.append(prove_scene(checker, out or Path(scratch)))
    progress("Trying the isolation and the limits")
    return proofs + prove_isolation(backend, checker.limits) + prove_limits(backend, checker.limits)


def prove_versions(toolchain: Toolchain, wanted: dict[str, str]) -> list[Proof]:
    """Check each tool's version against the wanted one. Chromium has none, as it comes from the system's packages."""
    found = toolchain.versions
    return [
        Proof(f"{NAMES[name]} version", satisfies(found[name], version), f"{found[name]} (wanted {version})")
        for name, version in wanted.items()
    ]
