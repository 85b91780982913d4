"""What `paragone doctor` looks at: this machine, or the route to one model."""

import os
import platform
import re
import shutil
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from paragone_base import VERSION, ParagoneError
from paragone_base.files import cache_folder
from paragone_base.findings import Finding, State
from paragone_base.text import dollars

if TYPE_CHECKING:
    from paragone_base.settings import Settings
    from sandboxes import Backend, SandboxSettings

_KEY_NAME = re.compile(r".+_API_(KEY|TOKEN)|FAL_KEY")
_ROOM_GB = 5


def examine_model(name: str, base_url: str | None, log: Callable[[str], None]) -> Iterator[Finding]:
    """Try a language model with a few paid calls. A music model is only described, since each call buys a track."""
    from harness.agent.trial import Trial
    from harness.models import open_model
    from harness.music.providers import PROVIDERS
    from paragone_base.settings import Settings

    settings = Settings.load()
    table = settings.tables.get("models", {}).get(name)
    target = str(table.get("model", name)) if isinstance(table, dict) else name
    if target.partition("/")[0] in PROVIDERS:
        return _music_model(name, settings)
    model = open_model(name, settings, base_url)
    if model.profile.scripted:
        return iter([Finding("Route", State.OK, "a script, which calls no provider and costs nothing")])
    return Trial(model, log).findings()


def _music_model(name: str, settings: "Settings") -> Iterator[Finding]:
    from harness.music.catalog import declaration
    from harness.music.providers import PROVIDERS
    from task_specs import BENCHMARKS

    model = declaration(name, settings)
    try:
        PROVIDERS[model.service](model).require_key()
        yield Finding("Key", State.OK, "set, but not tried")
    except ParagoneError as error:
        yield Finding("Key", State.MISSING, "cannot be used", str(error))
    if model.price is None:
        yield Finding("Price", State.NOTE, "unknown", "Set price in its [models] table, or --budget is refused.")
    else:
        yield Finding("Price", State.OK, f"{dollars(model.price)} for one track")
    makes = {True: model.vocal, False: model.instrumental, None: None}
    entered = [row.name for row in BENCHMARKS.values() if makes[row.vocals]]
    remedy = f"To try it for the price of one track, run `paragone run {entered[0]} --model {name} --sample 1`."
    yield Finding("Route", State.NOTE, "not tried, since every call buys a whole track", remedy)


def examine_machine(sandbox: str, log: Callable[[str], None]) -> Iterator[Finding]:
    """What this machine has and lacks for a run. Nothing is built or downloaded."""
    from paragone_base.settings import Settings
    from sandboxes import SandboxSettings

    yield Finding("Paragone", State.OK, f"{VERSION} on Python {platform.python_version()}, {platform.system()}")
    try:
        settings = Settings.load()
        chosen = settings.section("sandbox", SandboxSettings)
        yield Finding("Settings", State.OK, str(settings.path) if settings.path.exists() else "the defaults")
    except ParagoneError as error:
        settings, chosen = Settings(), SandboxSettings()
        yield Finding("Settings", State.MISSING, "cannot be used, so what follows is for the defaults", str(error))
    yield _free_space()
    yield from _sandbox(sandbox, chosen, log)
    yield _asset_library(settings)
    if keys := sorted(name for name, value in os.environ.items() if value and _KEY_NAME.fullmatch(name)):
        yield Finding("Keys", State.OK, ", ".join(keys))
    else:
        remedy = "For a real model, set its key, such as ANTHROPIC_API_KEY, in the environment or in .env."
        yield Finding("Keys", State.NOTE, "none; the demo needs none", remedy)


def _free_space() -> Finding:
    cache = cache_folder()
    nearest = next(folder for folder in (cache, *cache.parents) if os.path.exists(folder))
    elsewhere = "set PARAGONE_CACHE to another folder."
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        return Finding("Cache", State.MISSING, f"{cache} cannot be written", f"Mend its permissions, or {elsewhere}")
    free_gb = shutil.disk_usage(nearest).free / 10**9
    detail = f"{cache}, {free_gb:.0f} GB free"
    if free_gb < _ROOM_GB:
        return Finding("Cache", State.NOTE, detail, f"Free {_ROOM_GB} GB for the toolchain and assets, or {elsewhere}")
    return Finding("Cache", State.OK, detail)


def _sandbox(asked: str, settings: "SandboxSettings", log: Callable[[str], None]) -> Iterator[Finding]:
    from sandboxes import choose_backend
    from sandboxes.docker.backend import DockerBackend
    from sandboxes.docker.engine import NoEngine
    from sandboxes.local.needs import host_needs

    if asked != "local":
        try:
            docker = DockerBackend(settings)
        except NoEngine as error:
            if asked == "docker":
                yield Finding("Docker", State.MISSING, error.cause, error.remedy)
                return
            yield Finding("Docker", State.NOTE, f"{error.cause}, so the local sandbox is used", error.remedy)
        else:
            yield Finding("Docker", State.OK, docker.engine.info["ServerVersion"])
            yield from _toolchain(docker, settings, log)
            return
    needs = host_needs(settings)
    for need in needs:
        yield Finding(need.name, State.MISSING if need.remedy else State.OK, need.found, need.remedy)
    if any(need.remedy for need in needs):
        log("Only 3D runs and checks need a sandbox. Music, panel and rate work without one.")
    else:
        yield from _toolchain(choose_backend("local", settings), settings, log)


def _toolchain(backend: "Backend", settings: "SandboxSettings", log: Callable[[str], None]) -> Iterator[Finding]:
    from sandboxes import method_deviations
    from sandboxes.local.backend import LocalBackend
    from sandboxes.toolchain.versions import describe

    limits = backend.limits_in_force(settings.limits)
    detail = f"{limits.cores} cores and {limits.memory_mib} MiB, held by"
    if isinstance(backend, LocalBackend) and not backend.cgroup_homes():
        remedy = "For the kernel's own limits, use Docker, or start Paragone with `systemd-run --user --scope`."
        yield Finding(
            "Limits", State.NOTE, f"{detail} a watchdog and CPU affinity", remedy if settings.cgroups else None
        )
    else:
        yield Finding("Limits", State.OK, f"{detail} cgroups")

    build = f"paragone sandbox build --sandbox {backend.name}"
    if not backend.is_built():
        yield Finding("Toolchain", State.NOTE, "not built yet", f"It is built on first use, or now with `{build}`.")
        return
    try:
        toolchain = backend.prepare(log)
    except ParagoneError as error:
        cause = str(error).partition(" Run `paragone doctor`.")[0]
        yield Finding("Toolchain", State.MISSING, cause, f"Run `{build} --rebuild`.")
        return
    yield Finding("Toolchain", State.OK, describe(toolchain.versions))
    if deviations := method_deviations(toolchain, limits):
        remedy = "Attempts record this. To follow the method, use its settings on a machine with 4 cores and 8 GB."
        yield Finding("Method", State.NOTE, "; ".join(deviations), remedy)


def _asset_library(settings: "Settings") -> Finding:
    from asset_library import open_library

    try:
        library = open_library(settings)
    except ParagoneError as error:
        return Finding("Assets", State.MISSING, "the library cannot be used", str(error))
    if not library:
        return Finding("Assets", State.NOTE, "no library, which is a deviation", "Run `paragone assets sync`.")
    return Finding("Assets", State.OK, f"{sum(library.counts.values())} in {library.folder}")
