from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from paragone.commands.rate import ClusterName
from paragone.options import DEFAULT_RUNS, RunsOption, benchmark_name, command_app
from paragone.terminal import note, print_line, progress_shown
from paragone_base import InputError

if TYPE_CHECKING:
    from paragone.publishing.publication import Published

app = command_app()


@app.command()
def publish(
    votes: Annotated[list[Path] | None, typer.Argument(metavar="VOTES...", help="The files that rate reads.")] = None,
    runs: RunsOption = DEFAULT_RUNS,
    out: Annotated[Path | None, typer.Option(metavar="SITE", file_okay=False, help="Write the site here.")] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The site's name.")] = None,
    scene_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Publish live scenes, for this address on another host.")
    ] = None,
    scene_out: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Their folder.  [default: SITE-scenes]")
    ] = None,
    prompts: Annotated[
        str, typer.Option(metavar="N|all", help="How many of a benchmark's prompts get their tracks published.")
    ] = "20",
    seed: Annotated[int, typer.Option(metavar="N", help="Draws those prompts.")] = 0,
    briefs: Annotated[bool, typer.Option("--briefs", help="Publish the text of your own briefs and prompts.")] = False,
    benchmark: Annotated[
        str | None, typer.Option(metavar="NAME", parser=benchmark_name, help="Publish only this benchmark.")
    ] = None,
    cluster: Annotated[ClusterName | None, typer.Option(case_sensitive=False, help="As for rate.")] = None,
    anchor: Annotated[str | None, typer.Option(metavar="M[=ELO]", help="As for rate.")] = None,
    min_votes: Annotated[int | None, typer.Option(metavar="N", min=0, help="As for rate.")] = None,
    include_public: Annotated[bool, typer.Option("--include-public", help="As for rate.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the size and contents; write nothing.")] = False,
    serve: Annotated[bool, typer.Option("--serve", help="Then show it on this machine, with live scenes.")] = False,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="For --serve. 0 is any free one.")] = 0,
    verify: Annotated[
        Path | None, typer.Option(metavar="SITE", help="Fit a published site's boards again, and name what differs.")
    ] = None,
) -> None:
    """Write a static site of the boards and entries, or check one."""
    if verify:
        if votes or out or serve:
            raise InputError("--verify reads the site alone. Leave out the vote files, --out and --serve.")
        raise typer.Exit(_verify(verify, scene_out))
    if not votes or not out:
        raise InputError("Name the vote files and the site's folder, as in: paragone publish votes.csv --out site")
    if serve and dry_run:
        raise InputError("--dry-run writes no site to serve. Leave out one of the two.")
    if not (prompts.lower() == "all" or (prompts.isdecimal() and len(prompts) < 10)):
        raise InputError(f"--prompts takes a number or all, not {prompts[:40]!r}.")
    from paragone.api import publishing
    from paragone.attempt_table import name_damage

    with progress_shown("Publishing") as progress:
        published = publishing.publish(
            votes,
            out=out,
            runs=runs,
            title=title,
            scene_url=scene_url,
            scene_out=scene_out,
            prompts=int(prompts) if prompts.isdecimal() else None,
            seed=seed,
            briefs=briefs,
            benchmark=benchmark,
            cluster=cluster.value if cluster else None,
            anchor=anchor,
            min_votes=min_votes,
            include_public=include_public,
            dry_run=dry_run,
            log=print_line,
            progress=progress,
        )
    status = name_damage(published.damaged)
    _print(published, scene_url)
    if serve:
        from paragone.publishing import serving

        with suppress(KeyboardInterrupt):
            serving.serve(out, published.live, port, lambda url: print_line(f"Serving at {url} until Ctrl-C."))
    raise typer.Exit(status)


def _print(published: "Published", scene_url: str | None) -> None:
    if changes := published.changes:
        print_line(f"Files: {changes.written:,} written, {changes.unchanged:,} unchanged, {changes.removed:,} removed.")
        print_line(f"Open {published.site / 'index.html'}, or copy the folder to any static host.")
        if published.scenes:
            print_line(f"Copy {published.scenes} to {scene_url}, which must not be the site's own host.")
    print_line("It makes public:" if changes else "It would make public:")
    for line in published.public:
        print_line(f"  {line}")


def _verify(site: Path, scene_out: Path | None) -> int:
    from paragone.api.publishing import verify

    found = verify(site, scene_out=scene_out, log=note)
    for line in found:
        print_line(line)
    if found:
        note(
            f"paragone: {site} differs from its own data in {len(found):,} {'place' if len(found) == 1 else 'places'}."
        )
    else:
        print_line(f"{site} is what its votes, settings and hashes give: every board, page and entry.")
    return int(bool(found))
