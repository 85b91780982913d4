"""The demo's steps. Each is the product's own code, on scripted input."""

import shlex
from dataclasses import replace
from pathlib import Path

from harness.store import RunStore
from paragone.api.judging import judge
from paragone.api.running import launch_of
from paragone.attempt_table import print_attempts
from paragone.board_table import print_boards
from paragone.demo.judge import ScriptedJudge
from paragone.demo.scripts import SKILLS, TASKS, write_scripts
from paragone.run_display import run_in_terminal
from paragone.terminal import note, print_line
from paragone_base import InputError, MachineError
from paragone_base.settings import FILE_NAME, Settings
from paragone_base.trees import remove_tree
from rating import rate, write_report
from task_specs import BenchmarkName, load_suite, sample
from voting import Panel, simulate_votes

_SCENE_MODELS = {f"scripted-{name}": skill for name, skill in SKILLS.items()}
_MUSIC_MODELS = {"synth/maestro": 1200, "synth/session": 1060, "synth/student": 940, "synth/novice": 800}
_MODELS: dict[BenchmarkName, dict[str, int]] = {
    "3d": _SCENE_MODELS,
    "instrumental": _MUSIC_MODELS,
    "vocal": _MUSIC_MODELS,
}
_PROMPTS = 6
_PANELISTS = 40  # A music model needs 100 votes to be listed.
_OWN = ("scripts", "report", "votes.csv", "judge-votes.csv", FILE_NAME, "runs")


def play(folder: Path, sandbox: str) -> None:
    store = _clear(folder)
    settings = _settings(folder)
    _heading("1. Scripted models build scenes in real sandboxes, and the checker rules on them")
    _run("3d", store, settings, sandbox)
    _heading("2. Synthesised tracks are normalised")
    _run("instrumental", store, settings, sandbox)
    _run("vocal", store, settings, sandbox)
    _heading("3. Simulated panelists vote, one of them carelessly")
    ballot = _vote(store, folder / "votes.csv")
    _heading("4. A scripted judge rules on the scenes, and its votes and the simulated ones are rated apart")
    judge("3d", ScriptedJudge(), out=folder / "judge-votes.csv", runs=store.root, settings=settings)
    boards = rate([folder / "votes.csv", folder / "judge-votes.csv"])
    report = write_report(boards, folder / "report")
    print_boards(boards)
    runs = shlex.quote(str(store.root))
    _heading("All of this is scripted or simulated. To look at it:")
    print_line(f"The report:  open {report} in a browser")
    print_line(f"The viewer:  paragone view --runs {runs}")
    print_line(f"A ballot:    paragone panel serve --runs {runs}, then open {ballot}")


def _heading(text: str) -> None:
    print_line()
    print_line(text)
    print_line("-" * len(text))


def _clear(folder: Path) -> RunStore:
    """Only what an earlier demo wrote is removed."""
    store = RunStore(folder / "runs")
    if not store.is_demo and any((folder / name).exists() for name in _OWN):
        raise InputError(f"{folder} holds files that are not the demo's. Name another folder with --out.")
    for name in _OWN:
        remove_tree(folder / name)
    store.mark_as_demo()
    return store


def _settings(folder: Path) -> Settings:
    """Of the user's settings, only those that make a sandbox work on this machine apply."""
    write_scripts(folder / "scripts")
    tables = [f'[models.scripted-{name}]\nmodel = "replay/scripts/{name}"\n' for name in SKILLS]
    (folder / FILE_NAME).write_text("\n".join(tables), encoding="utf-8")
    own = Settings.load(folder / FILE_NAME)
    return replace(own, tables={**own.tables, "sandbox": Settings.load().tables.get("sandbox", {})})


def _run(benchmark: BenchmarkName, store: RunStore, settings: Settings, sandbox: str) -> None:
    suite = load_suite(benchmark, settings=settings)
    tasks = [suite.task(task) for task in TASKS] if benchmark == "3d" else sample(suite, _PROMPTS)
    ids, models = [task.id for task in tasks], list(_MODELS[benchmark])
    launch = launch_of(benchmark, models, tasks=ids, runs=store.root, sandbox=sandbox, settings=settings, log=note)
    result, was_signalled = run_in_terminal(launch)
    if was_signalled:
        raise KeyboardInterrupt
    if result.faults:
        raise MachineError(result.faults[0])
    if benchmark == "3d":
        print_attempts(result.attempts, as_json=False)
    else:
        eligible = sum(bool(stored.record.eligible) for stored in result.attempts)
        print_line(f"{benchmark}: {eligible} of {len(result.attempts)} tracks are ready, in {store.root / benchmark}")


def _vote(store: RunStore, export: Path) -> str:
    """Returns a link to a ballot."""
    with Panel(store.root) as panel:
        panel.review.approve_all()
    for seed, (benchmark, strengths) in enumerate(_MODELS.items()):
        cast = simulate_votes(store.root, benchmark, strengths, panelists=_PANELISTS, careless=1, seed=seed)
        print_line(f"{benchmark}: {_PANELISTS} simulated panelists cast {cast} votes")
    with Panel(store.root) as panel:
        panel.export(export)
        print_line(f"The votes are exported to {export}")
        return panel.raters.invite("3d")[0].url(panel.settings.origin)
