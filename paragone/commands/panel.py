from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from paragone.options import DEFAULT_RUNS, BenchmarkArgument, JsonOption, RunsOption, benchmark_name, command_app
from paragone.panel_server import PortOption, UrlOption, open_panel, serve_panel
from paragone.terminal import note, print_json, print_line, print_table
from paragone_base import InputError

if TYPE_CHECKING:
    from voting import Panel

app = command_app("Invite a panel, let it vote blind, and export its votes.")

AnyBenchmark = Annotated[
    str | None, typer.Argument(metavar="[BENCHMARK]", parser=benchmark_name, help="By default, all.")
]


@app.command()
def serve(
    port: PortOption = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="The address to listen on.  [default: 127.0.0.1]")
    ] = None,
    url: UrlOption = None,
    scene_url: Annotated[str | None, typer.Option(metavar="URL", help="The scenes' own host name.")] = None,
    scene_port: Annotated[int | None, typer.Option(metavar="P", help="The scenes' port.  [default: the next]")] = None,
    public: Annotated[bool | None, typer.Option("--public/--no-public", help="Let anyone vote, unrated.")] = None,
    runs: RunsOption = DEFAULT_RUNS,
) -> None:
    """Run the pages for voters and staff."""
    with open_panel(
        runs, port=port, host=host, url=url, scene_url=scene_url, scene_port=scene_port, public=public
    ) as panel:
        serve_panel(panel, "/staff")


@app.command()
def invite(
    benchmark: BenchmarkArgument,
    count: Annotated[int, typer.Option(metavar="N", help="How many panelists.")] = 1,
    name: Annotated[str, typer.Option(metavar="TEXT", help="A note for staff. It is never exported.")] = "",
    sessions: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=10_000, help="Sessions for each.  [default: as the checks last]"),
    ] = None,
    port: PortOption = None,
    url: UrlOption = None,
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """Make personal links. They are shown only this once."""
    with open_panel(runs, port=port, url=url) as panel:
        _warn(panel, benchmark, sessions)
        invitations = panel.raters.invite(benchmark, count, name=name, sessions=sessions)
        origin = _origin(panel, port, url)
        rows = [{"rater": one.rater, "url": one.url(origin)} for one in invitations]
    if as_json:
        print_json(rows)
    else:
        print_table(["rater", "url"], [list(row.values()) for row in rows])


@app.command()
def prolific(
    benchmark: BenchmarkArgument,
    code: Annotated[str, typer.Option("--code", metavar="CODE", help="The study's completion code.")],
    places: Annotated[int, typer.Option(metavar="N", min=1, max=10**6, help="The most who can enter.")] = 1000,
    signed: Annotated[bool, typer.Option("--signed", help="Let in only links that Prolific has signed.")] = False,
    workspace: Annotated[
        str | None, typer.Option(metavar="ID", help="The workspace that signs them.  [default: the first link's]")
    ] = None,
    port: PortOption = None,
    url: UrlOption = None,
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """Make the link for a study on Prolific."""
    with open_panel(runs, port=port, url=url) as panel:
        _warn(panel, benchmark)
        study = panel.studies.add(benchmark, code, places, signed=signed, workspace=workspace)
        row = {"study": study.id, "url": study.url(_origin(panel, port, url))}
    if as_json:
        print_json(row)
    else:
        print_table(list(row), [list(row.values())])


@app.command()
def raters(benchmark: AnyBenchmark = None, runs: RunsOption = DEFAULT_RUNS, as_json: JsonOption = False) -> None:
    """List the raters, with their names and Prolific ids."""
    with open_panel(runs, read_only=True) as panel:
        rows = panel.raters.listing(benchmark)
    if as_json:
        print_json(rows)
        return
    columns = [
        "rater",
        "benchmark",
        "source",
        "name",
        "prolific_id",
        "votes",
        "reports",
        "sessions_finished",
        "revoked",
        "withdrawn",
    ]
    cells = [["yes" if row[name] is True else row[name] or "-" for name in columns] for row in rows]
    print_table(columns, cells, right=["votes", "reports", "sessions_finished"])
    for row in rows:
        if row["mostly_reports"]:
            note(f"Warning: {row['rater']} did little but report. Reports: {row['reports']}. Votes: {row['votes']}.")


@app.command()
def revoke(
    rater: Annotated[str, typer.Argument(metavar="ID", help="A rater, or a Prolific study.")],
    runs: RunsOption = DEFAULT_RUNS,
) -> None:
    """Stop a link from working. Its votes stay."""
    with open_panel(runs) as panel:
        panel.raters.revoke(rater)
    print_line(f"The link of {rater} no longer works.")


@app.command("mark-check")
def mark_check(
    benchmark: BenchmarkArgument,
    task: Annotated[str, typer.Option("--task", metavar="ID", help="The task.")],
    winner: Annotated[str, typer.Option("--winner", metavar="M", help="The model that nearly everyone would pick.")],
    loser: Annotated[str, typer.Option("--loser", metavar="M", help="The other model.")],
    runs: RunsOption = DEFAULT_RUNS,
) -> None:
    """Mark a check pair and its answer."""
    with open_panel(runs) as panel:
        pair = [panel.catalog.find(benchmark, model, task.strip().lower()) for model in (winner, loser)]
        if not panel.checks.mark(pair[0], pair[1]):
            note("The answer is stored, but the pair is not being asked: it is retired, withdrawn or out of voting.")
        print_line(f"Check pairs for {benchmark}: {len(panel.pools.get(benchmark).checks)}.")


@app.command("allow-mixed")
def allow_mixed(
    benchmark: BenchmarkArgument,
    reason: Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why. It stays on record.")],
    tasks: Annotated[
        list[str] | None, typer.Option("--task", metavar="ID", help="By default, all that differ.")
    ] = None,
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """Let entries that were made under different conditions meet."""
    with open_panel(runs) as panel:
        accepted = panel.pools.allow_mixed(benchmark, reason, [task.strip().lower() for task in tasks or ()])
    if as_json:
        print_json([asdict(mismatch) for mismatch in accepted])
        return
    for mismatch in accepted:
        print_line(f"Accepted for {mismatch.task}: {mismatch.detail}")
    if not accepted:
        print_line(f"No difference keeps approved {benchmark} entries out of voting.")


@app.command()
def withdraw(
    benchmark: Annotated[
        str | None, typer.Argument(metavar="[BENCHMARK]", parser=benchmark_name, help="The entry's.")
    ] = None,
    rater: Annotated[str, typer.Option(metavar="ID", help="The rater whose votes go.")] = "",
    model: Annotated[str, typer.Option(metavar="M", help="The model of the entry whose votes go.")] = "",
    task: Annotated[str, typer.Option(metavar="ID", help="The entry's task.")] = "",
    entry_hash: Annotated[str, typer.Option("--hash", metavar="START", help="If it has had several entries.")] = "",
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It is exported with the votes.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Restore the votes.")] = False,
    runs: RunsOption = DEFAULT_RUNS,
) -> None:
    """Take a rater's or an entry's votes out. Nothing is deleted."""
    with open_panel(runs) as panel:
        if rater and not (model or task):
            votes = panel.withdrawals.of_rater(rater, None if undo else reason)
        elif benchmark and model and task and not rater:
            panel.catalog.refresh()
            entry = panel.withdrawals.find_entry(benchmark, model, task.strip().lower(), entry_hash)
            votes = panel.withdrawals.of_entry(entry, None if undo else reason)
        else:
            raise InputError("Name either a rater with --rater, or an entry with BENCHMARK, --model and --task.")
    print_line(f"Votes {'restored' if undo else 'withdrawn'}: {votes:,}. Export again to rate with the change.")


@app.command()
def close(benchmark: AnyBenchmark = None, runs: RunsOption = DEFAULT_RUNS, as_json: JsonOption = False) -> None:
    """End voting, at once, on a running server too."""
    _set_closed(benchmark, runs, as_json, closed=True)


@app.command()
def reopen(benchmark: AnyBenchmark = None, runs: RunsOption = DEFAULT_RUNS, as_json: JsonOption = False) -> None:
    """Let voting go on after close."""
    _set_closed(benchmark, runs, as_json, closed=False)


@app.command()
def export(
    out: Annotated[
        Path,
        typer.Option("--out", metavar="FILE", dir_okay=False, help=".csv, .tsv, .json, .jsonl, .parquet or .xlsx."),
    ],
    benchmark: AnyBenchmark = None,
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """Write every vote to a file for paragone rate, and what became of each attempt beside it."""
    from paragone.attempt_table import name_damage
    from voting import Panel
    from voting.export import write_votes
    from voting.outcomes import RunOutcomes

    votes, damaged = 0, []
    if Panel.exists(runs):
        with open_panel(runs, read_only=True) as panel:
            votes = panel.export(out, benchmark, outcomes := RunOutcomes(runs), note)
            damaged = [damage for damage in outcomes.damaged if benchmark in (None, damage.benchmark)]
            for name in [benchmark] if benchmark else panel.benchmarks:
                for entry in panel.departed(name):
                    note(
                        f"Warning: {name} {entry['model']} {entry['task']} was damaged, changed or removed after "
                        "people voted on it. Its votes count unless you use paragone panel withdraw."
                    )
    elif out.exists():
        raise InputError(f"{runs} has no panel, so {out} was left as it is. Check --runs, or choose a new file.")
    else:
        write_votes([], out)
        note(f"Warning: {runs} has no panel yet.")
    if as_json:
        print_json({"path": str(out), "votes": votes})
    else:
        print_line(f"Votes written to {out}: {votes:,}.")
    raise typer.Exit(name_damage(damaged))


@app.command()
def backup(
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="A new file.  [default: in RUNS/panel/backups]")
    ] = None,
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """Copy the votes, links and review to one file, even while serving."""
    from voting.backups import back_up

    made = back_up(runs, out)
    if as_json:
        print_json({"path": str(made.path), "votes": made.votes})
    else:
        print_line(f"Votes backed up to {made.path}: {made.votes:,}.")


@app.command()
def restore(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="By default the newest backup, if the database is damaged.")
    ] = None,
    runs: RunsOption = DEFAULT_RUNS,
    as_json: JsonOption = False,
) -> None:
    """Go back to a backup, even while serving. What it replaces is kept."""
    from voting import backups

    done = backups.restore(runs, file)
    if done.votes_left_behind:
        note(f"Warning: votes that the backup lacks: {done.votes_left_behind:,}. They are only in {done.replaced}.")
    if as_json:
        print_json({name: str(value) if isinstance(value, Path) else value for name, value in asdict(done).items()})
        return
    print_line(f"Votes restored from {done.backup}: {done.votes:,}.")
    if done.replaced:
        print_line(f"The earlier database is kept at {done.replaced}")


def _origin(panel: "Panel", port: int | None, url: str | None) -> str:
    """The address for a new link: that of the options, or else of the running server, or else of the settings."""
    from voting.address import running_origin

    return (port is None and url is None and running_origin(panel.store.root)) or panel.settings.origin


def _warn(panel: "Panel", benchmark: str, sessions: int | None = 1) -> None:
    for warning in panel.warnings(benchmark, sessions):
        note(f"Warning: {warning}")


def _set_closed(benchmark: str | None, runs: Path, as_json: bool, *, closed: bool) -> None:
    from task_specs import BENCHMARKS

    names = [benchmark] if benchmark else list(BENCHMARKS)
    with open_panel(runs) as panel, panel.database.transaction():
        for name in names:
            panel.sessions.set_closed(name, closed)
    if as_json:
        print_json([{"benchmark": name, "closed": closed} for name in names])
    else:
        print_line(f"Voting is {'closed' if closed else 'open'} for {', '.join(names)}.")
