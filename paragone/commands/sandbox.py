from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from paragone.options import JsonOption, SandboxName, SandboxOption, SuiteOption, command_app
from paragone.terminal import note, print_json, print_line, print_table

app = command_app("Build a sandbox's toolchain, prove that it works, or open a shell in it.")


@app.command()
def build(
    sandbox: SandboxOption = SandboxName.AUTO,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Build from nothing, even if it is built. Stop your runs first.")
    ] = False,
    base_image: Annotated[
        str | None, typer.Option("--base-image", metavar="IMAGE", help="Docker: a Debian image that has Node.js.")
    ] = None,
    network: Annotated[
        str | None, typer.Option("--network", metavar="NAME", help="Docker: the network for the build, such as host.")
    ] = None,
    ca_bundle: Annotated[
        Path | None,
        typer.Option(
            "--ca-bundle", metavar="FILE", exists=True, dir_okay=False, help="Docker: certificates for pip and npm."
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Build the toolchain, unless it is built, and print what it holds."""
    from paragone_base.settings import Settings
    from sandboxes import SandboxSettings, choose_backend, method_deviations
    from sandboxes.toolchain.versions import describe

    flags = {"base_image": base_image, "build_network": network, "ca_bundle": ca_bundle}
    given = {name: value for name, value in flags.items() if value}
    settings = Settings.load().section("sandbox", SandboxSettings).model_copy(update=given)
    backend = choose_backend(sandbox.value, settings)
    if rebuild:
        backend.rebuild(note)
    elif given and backend.name == "docker" and backend.is_built():
        note("The image is built already. Add --rebuild to build it again with these options.")
    if given and backend.name != "docker":
        note("--base-image, --network and --ca-bundle apply only to Docker, and this is the local sandbox.")
    toolchain = backend.prepare(note)
    limits = backend.limits_in_force(settings.limits)
    deviations = method_deviations(toolchain, limits)
    if as_json:
        held = {"versions": dict(toolchain.versions), "limits": asdict(limits), "deviations": deviations}
        print_json({"sandbox": backend.name, **held})
    else:
        print_line(f"The {backend.name} sandbox is ready: {describe(toolchain.versions)}.")
        _print_deviations(deviations)


@app.command()
def verify(
    sandbox: SandboxOption = SandboxName.AUTO,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", file_okay=False, help="Keep the test scenes' screenshots and logs here."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Prove the toolchain by using it: versions, WebGL2, Rapier, Blender, isolation and limits."""
    from harness.toolchain_proof import prove
    from paragone_base.settings import Settings
    from sandboxes import SandboxSettings, choose_backend, method_deviations

    settings = Settings.load().section("sandbox", SandboxSettings)
    backend = choose_backend(sandbox.value, settings)
    proofs = prove(backend, settings, note, out)
    deviations = method_deviations(backend.prepare(note), backend.limits_in_force(settings.limits))
    failed = [proof.name for proof in proofs if not proof.passed]
    if as_json:
        print_json({"sandbox": backend.name, "proofs": list(map(asdict, proofs)), "deviations": deviations})
    else:
        print_table(
            ("Proof", "Result", "Seen"), [(p.name, "passed" if p.passed else "FAILED", p.detail) for p in proofs]
        )
        print_line()
        print_line(f"The {backend.name} sandbox {'failed: ' + ', '.join(failed) if failed else 'passed every proof'}.")
        _print_deviations(deviations)
    raise typer.Exit(1 if failed else 0)


@app.command()
def shell(
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND]", help="Run this, and exit with its status.")
    ] = None,
    task: Annotated[
        str | None, typer.Option("--task", metavar="ID", help="Put this task in the file $PARAGONE_TASK_FILE.")
    ] = None,
    agent: Annotated[
        str | None, typer.Option("--agent", metavar="NAME", help="Mount this agent's folder and packages.")
    ] = None,
    suite: SuiteOption = None,
    sandbox: SandboxOption = SandboxName.AUTO,
) -> None:
    """Open the sandbox that a model would get. Its workspace is deleted when you leave."""
    from harness.agent.environment import SceneEnvironment
    from harness.agent.external.tables import AgentProgram
    from harness.agent.shell import open_shell
    from paragone_base.settings import Settings
    from task_specs import load_suite

    settings = Settings.load()
    chosen = load_suite("3d", suite, settings).task(task) if task else None
    program = AgentProgram.named(agent, settings) if agent else None
    result = open_shell(SceneEnvironment.open(settings, sandbox.value, note), command or [], chosen, program)
    for line in result.stderr.splitlines():
        note(line)
    raise typer.Exit(1 if result.exit_code is None else result.exit_code)


def _print_deviations(deviations: list[str]) -> None:
    if deviations:
        print_line(f"It differs from the method, and attempts will record it: {'; '.join(deviations)}.")
