"""The instructions: one template, the same for every model."""

import json
from collections.abc import Mapping

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from asset_library import Library, open_library
from harness.agent.notices import PROMPTS
from harness.agent.settings import SceneSettings
from harness.checker import CheckSettings
from paragone_base.settings import Settings
from paragone_base.text import duration
from sandboxes import SandboxSettings, choose_backend, wanted_versions
from sandboxes.inside.checking.entry import MAX_FILES
from sandboxes.inside.scene_server import IMPORT_MAP
from sandboxes.protocol import Limits
from task_specs.method import MAX_ENTRY_BYTES


def render_instructions(
    scene: SceneSettings,
    check: CheckSettings,
    limits: Limits,
    versions: Mapping[str, str],
    library: Library | None,
    *,
    own_tools: bool = True,
) -> str:
    """Fill in the instructions' template with the limits, the toolchain's versions and the library's contents.

    Without `own_tools`, they are for an external agent, which brings its tools and gets the brief below them.
    """
    environment = Environment(loader=FileSystemLoader(PROMPTS), undefined=StrictUndefined, trim_blocks=True)
    environment.filters["duration"] = duration
    text = environment.get_template("instructions.md.j2").render(
        own_tools=own_tools,
        scene=scene,
        check=check,
        limits=limits,
        versions=versions,
        max_entry_mib=MAX_ENTRY_BYTES // 2**20,
        max_entry_files=f"{MAX_FILES:,}",
        import_map=json.dumps(IMPORT_MAP, indent=2),
        library=library and ", ".join(f"{kind}: {count}" for kind, count in sorted(library.counts.items())),
    )
    return text.strip()


def instructions_for(settings: Settings, sandbox: str = "auto") -> str:
    """What a model would be told on this machine. It builds no sandbox."""
    wanted, scene = settings.section("sandbox", SandboxSettings), settings.section("scenes", SceneSettings)
    limits = choose_backend(sandbox, wanted).limits_in_force(wanted.limits)
    check = settings.section("check", CheckSettings)
    return render_instructions(scene, check, limits, wanted_versions(wanted), open_library(settings))
