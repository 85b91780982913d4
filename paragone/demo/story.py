"""The demo's steps. Each is the product's own code, on scripted input."""

import shlex
import sys
from dataclasses import replace
from pathlib import Path

from harness.store import RunStore
from paragone.api.common import no_log
from paragone.api.judging import judge
from paragone.api.publishing import publish
from paragone.api.running import launch_of
from paragone.demo.judge import ScriptedJudge
from paragone.demo.scripts import SKILLS, TASKS, write_scripts
from paragone.run_display import run_in_terminal
from paragone.terminal import note, print_line
from paragone.verdicts import verdict
from paragone_base import InputError, MachineError
from paragone_base.settings import FILE_NAME, Settings
from paragone_base.trees import remove_tree
from rating import rate, write_report
from task_specs import BENCHMARKS, BenchmarkName, load_suite, sample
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
_OWN = ("scripts", "report", "site", "votes.csv", "judge-votes.csv", FILE_NAME, "runs")


def play(folder: Path, sandbox: str) -> None:
    """Run the demo in `folder`, from attempts to a published site, printing each step. It replaces an earlier demo."""
    store = _clear(folder)
    settings = _settings(folder)
    votes = [folder / "votes.csv", folder / "judge-votes.csv"]
    print_line("1. Scripted models build scenes in real sandboxes, which takes some minutes")
    _run("3d", store, settings, sandbox)
    print_line("2. Synthesised tracks are normalised")
    _run("instrumental", store, settings, sandbox)
    _run("vocal", store, settings, sandbox)
    print_line("3. Simulated panelists vote, one of them carelessly")
    ballot = _vote(store, votes[0])
    print_line("4. A scripted judge rules on the scenes. Its votes are rated apart")
    judge("3d", ScriptedJudge(), out=votes[1], runs=store.root, settings=settings)
    print_line("5. The votes are rated and published. The simulated 3D board:")
    published = publish(votes, out=folder / "site", runs=store.root, settings=settings)
    report = write_report(rate(votes), folder / "report")
    for one in published.leaderboards.boards[0].ratings:
        print_line(f"   {one.rank}  {one.model:20} {one.elo:5.0f} +/-{(one.high - one.low) / 2:.0f}")
    runs, site = shlex.quote(str(store.root)), shlex.quote(str(published.site))
    files = shlex.join(map(str, votes))
    print_line()
    print_line("All of this is scripted or simulated. To look at it:")
    print_line(f"The site:     open {published.site / 'index.html'}")
    print_line(f"Live scenes:  paragone publish {files} --runs {runs} --out {site} --serve")
    print_line(f"The audit:    open {report}")
    print_line(f"The viewer:   paragone view --runs {runs}")
    print_line(f"A ballot:     paragone panel serve --runs {runs}, then open {ballot}")


def _clear(folder: Path) -> RunStore:
    """Remove what an earlier demo wrote, and start a demo runs folder. Raises InputError if those are others' files."""
    store = RunStore(folder / "runs")
    if not store.is_demo and any((folder / name).exists() for name in _OWN):
        raise InputError(f"{folder} holds files that are not the demo's. Name another folder with --out.")
    for name in _OWN:
        remove_tree(folder / name)
    store.mark_as_demo()
    return store


def _settings(folder: Path) -> Settings:
    """Write the demo's scripts and settings, and load them. Of the user's own settings, only [sandbox] applies."""
    write_scripts(folder / "scripts")
    tables = [f'[models.scripted-{name}]\nmodel = "replay/scripts/{name}"\n' for name in SKILLS]
    (folder / FILE_NAME).write_text("\n".join(tables), encoding="utf-8")
    own = Settings.load(folder / FILE_NAME)
    return replace(own, tables={**own.tables, "sandbox": Settings.load().tables.get("sandbox", {})})


def _run(benchmark: BenchmarkName, store: RunStore, settings: Settings, sandbox: str) -> None:
    suite = load_suite(benchmark, settings=settings)
    tasks = [suite.task(task) for task in TASKS] if benchmark == "3d" else sample(suite, _PROMPTS)
    ids, models = [task.id for task in tasks], list(_MODELS[benchmark])
    # A terminal shows the work as it goes. A pipe gets only the results.
    is_watched = sys.stderr.isatty()
    log = note if is_watched else no_log
    launch = launch_of(benchmark, models, tasks=ids, runs=store.root, sandbox=sandbox, settings=settings, log=log)
    result, was_signalled = run_in_terminal(launch, quiet=not is_watched)
    if was_signalled:
        raise KeyboardInterrupt
    if result.faults:
        raise MachineError(result.faults[0])
    failed = [stored.record for stored in result.attempts if not stored.record.eligible]
    total, noun = len(result.attempts), BENCHMARKS[benchmark].entry_noun
    print_line(f"   {benchmark}: {total - len(failed)} of {total} {noun}s are eligible")
    for record in failed:
        print_line(f"   {record.model} at {record.task} is {verdict(record)}")


def _vote(store: RunStore, export: Path) -> str:
    """Approve every entry, simulate the panel's votes and export them. Returns a link to a ballot."""
    with Panel(store.root) as panel:
        panel.review.approve_all()
    for seed, (benchmark, strengths) in enumerate(_MODELS.items()):
        simulate_votes(store.root, benchmark, strengths, panelists=_PANELISTS, careless=1, seed=seed)
    with Panel(store.root) as panel:
        print_line(f"   {panel.export(export):,} votes are exported to {export}")
        return panel.raters.invite("3d")[0].url(panel.settings.origin)
