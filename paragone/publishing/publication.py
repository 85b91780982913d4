"""From votes and a runs folder to the files of a site, and what those make public."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.store import Damage, RunStore
from harness.store.names import public_name
from paragone.publishing import scenes
from paragone.publishing.blindness import require_closed
from paragone.publishing.catalog import ATTEMPTS, BOARDS, CATALOG, SCENE_FILES, VOTES, Catalog
from paragone.publishing.collecting import Collection
from paragone.publishing.folder import MANIFEST, Changes, File, Folder
from paragone.publishing.freshness import require_fresh
from paragone.publishing.media import MEDIA
from paragone.publishing.pages import render
from paragone.publishing.public_votes import as_csv, public_votes
from paragone.publishing.results import Site, fit
from paragone.publishing.scope import covered
from paragone.publishing.wording import sample_note, size_text
from paragone_base import InputError
from paragone_base.files import json_bytes
from paragone_base.progress import Progress, no_progress
from rating import Attempts, Leaderboards, RatingSettings
from rating.notices import counted, listing
from rating.reading.names import spelled_as
from rating.reading.sources import VoteSources
from rating.reading.votes import read_votes
from rating.settings import Options
from sandboxes.inside.scene_server import Scene
from task_specs import BENCHMARKS
from voting.eligibility import Rejections
from voting.outcomes import RunOutcomes

OWNED = ("index.html", "method.html", "assets", "data", MEDIA, *BENCHMARKS)


@dataclass(frozen=True)
class Choices:
    """What the operator chose to publish. `prompts` is None for all of them."""

    title: str
    prompts: int | None
    seed: int
    briefs: bool
    scene_url: str | None


@dataclass(frozen=True)
class Published:
    """What `publish` did. `public` lists what it made public, and `changes` is None for a dry run."""

    site: Path
    scenes: Path | None
    leaderboards: Leaderboards
    public: tuple[str, ...]
    changes: Changes | None
    damaged: tuple[Damage, ...]
    # The scenes that --serve can run, by their name in the pages.
    live: dict[str, Scene]


class Publication:
    """A site that is checked and ready to write. Constructing it writes nothing to the output folders."""

    def __init__(
        self,
        votes: VoteSources,
        runs: Path,
        out: Path,
        scene_out: Path | None,
        choices: Choices,
        options: Options,
        settings: RatingSettings,
    ) -> None:
        if not runs.is_dir():
            raise InputError(
                f"A site shows the entries, and there is no runs folder at {runs}. Name it with --runs. "
                "From votes alone, paragone rate --out writes the boards."
            )
        self._store, self._choices = RunStore(runs), choices
        self._folder, self._scene_folder = _folders(self._store, out, scene_out, choices)
        self._outcomes = RunOutcomes(runs, options.benchmark)
        table = read_votes(votes)
        about = covered(self._outcomes.attempts, table)
        private = fit(votes, options, settings, about)
        if not private.rows:
            raise InputError("There are no votes to publish. Export them once people have voted.")
        benchmarks = list(dict.fromkeys(board.benchmark for board in private.boards))
        outcomes = [one for one in about.outcomes if one.benchmark in benchmarks]
        self._left_out = {one.model for one in self._outcomes.attempts.outcomes if one.benchmark in benchmarks}
        self._left_out -= {one.model for one in outcomes}
        columns = public_votes(table, options.benchmark, {one.task for one in outcomes})
        require_closed(runs, benchmarks, columns)

        voted_on = sorted({*columns["model_a"], *columns["model_b"]})
        name_of = cache(lambda model: spelled_as(public_name(model), voted_on))
        self._collection = collection = Collection()
        for name in benchmarks:
            own = [one for one in outcomes if one.benchmark == name]
            keys = {(name, one.model, one.task) for one in own}
            stored = [
                one
                for one in self._outcomes.stored
                if (one.record.benchmark, one.record.model, one.record.task) in keys
            ]
            collection.add_tasks(name, own, stored, choices.prompts, choices.seed, choices.briefs)
            collection.add_entries(stored, Rejections(runs), name_of)
        if (anchor := private.options.anchor) is not None:
            options = replace(options, anchor=f"{name_of(anchor)}={private.options.anchor_elo!r}")
        catalog = Catalog(
            title=choices.title,
            options=options,
            settings=settings,
            scene_url=choices.scene_url,
            seed=choices.seed,
            tasks=tuple(collection.tasks),
            entries=tuple(collection.entries),
        )
        attempts = Attempts(tuple(replace(one, model=name_of(one.model)) for one in outcomes), "", self._store.is_demo)
        data = {VOTES: as_csv(columns), ATTEMPTS: attempts.as_text().encode(), CATALOG: _catalog_bytes(catalog)}

        self.site = _read_back(data)
        _require_same_ratings(private, self.site.leaderboards)
        if self.site.strangers:
            raise InputError(
                f"Votes were cast on other files than {runs} holds, for {listing(self.site.strangers)}. "
                "Export the votes again, or name the folder that they came from with --runs."
            )
        if self.site.since_failed:
            raise InputError(
                "These votes still count entries that have since been rejected, discarded or failed: "
                f"{listing(self.site.since_failed)}. Export the votes again."
            )
        require_fresh(runs, benchmarks, table)
        made = data | {BOARDS: json_bytes(self.site.leaderboards.as_json())} | dict(render(self.site))
        self._files = collection.files | {name: File.of(content) for name, content in made.items()}
        is_live = choices.scene_url and collection.scenes
        self._scene_files = scenes.scene_files(self._store, collection.scenes) if is_live else {}

    def sizes(self) -> Iterator[str]:
        """Yield lines for the user on how large the site will be, and which tracks and models it leaves out."""
        for folder, files in (self._folder, self._files), (self._scene_folder, self._scene_files):
            if files:
                size = size_text(sum(file.size for file in files.values()))
                yield f"{folder.root} will hold about {size}, in {counted(len(files), 'file')}."
        for section in self.site.sections:
            if note := sample_note(section, self.site.catalog.seed):
                yield f"{section.benchmark.title}: {note} Change that with --prompts and --seed."
            if not section.ratings:
                yield f"{section.benchmark.title}: the board is empty. paragone rate says why."
        if self._left_out:
            yield f"Left out, as no vote names them: {listing(self._left_out)}."

    def write(self, progress: Progress = no_progress) -> Changes:
        """Update the scene folder and the site, removing files that are no longer published.

        Scenes go first, so that no page names one that is missing.
        """
        parts, files = [], self._files
        if self._choices.scene_url and (self._scene_files or self._scene_folder.is_ours):
            parts.append(self._scene_folder.update(self._scene_files, progress))
        if self._scene_files:
            files = files | {SCENE_FILES: File.of((self._scene_folder.root / MANIFEST).read_bytes())}
        parts.append(self._folder.update(files, progress))
        return Changes(*map(sum, zip(*(vars(part).values() for part in parts), strict=True)))

    def result(self, changes: Changes | None) -> Published:
        """Summarise the publication for the caller. `changes` is what `write` returned, or None for a dry run."""
        live = {
            name: Scene(stored.output, self._store.root / "vendor" / str(stored.record.vendor))
            for name, stored in self._collection.scenes.items()
        }
        return Published(
            self._folder.root,
            self._scene_folder.root if self._scene_files else None,
            self.site.leaderboards,
            tuple(self._public()),
            changes,
            tuple(self._outcomes.damaged),
            live,
        )

    def _public(self) -> Iterator[str]:
        for section in self.site.sections:
            kind, entries = section.benchmark, [result.entry for result in section.results]
            briefs = sum(bool(task.text) for task in section.tasks)
            amounts = {
                "pictures of {}": (sum(bool(entry.poster) for entry in entries), kind.entry_noun),
                "the code of {}": (sum(bool(entry.scene and self._scene_files) for entry in entries), kind.entry_noun),
                "{}": (sum(bool(entry.track) for entry in entries), kind.entry_noun),
                "the text of {}": (briefs, kind.task_noun),
            }
            parts = [f"the names, ratings, costs and failures of {counted(len(section.models), 'model')}"]
            parts += [form.format(counted(*amount)) for form, amount in amounts.items() if amount[0]]
            if withheld := len(section.tasks) - briefs:
                parts.append(f"only the id and {kind.category} of {counted(withheld, kind.task_noun)} (see --briefs)")
            yield f"{kind.title}: {'; '.join(parts)}"
        votes = counted(self.site.leaderboards.rows, "vote")
        yield f"{votes} under pseudonyms, the [rating] settings, and each entry's hash and cost"


def _folders(store: RunStore, out: Path, scene_out: Path | None, choices: Choices) -> tuple[Folder, Folder]:
    if scene_out and not choices.scene_url:
        raise InputError("--scene-out needs --scene-url, the address at which that folder will be served.")
    site = out.resolve()
    scene_out = scene_out or scenes.folder_beside(out)
    if scene_out.resolve().is_relative_to(site) or site.is_relative_to(scene_out.resolve()):
        raise InputError("Scenes must not run on the site's own origin, so neither folder may be in the other.")
    folders = Folder(out, OWNED), Folder(scene_out, scenes.OWNED)
    if not choices.scene_url and folders[1].is_ours and any(folders[1].names()):
        raise InputError(
            f"{out} was published with live scenes, in {scene_out}. Give the same --scene-url again to keep them, "
            "or delete that folder to publish pictures only."
        )
    for folder in folders[: 2 if choices.scene_url else 1]:
        store.refuse_as_output(folder.root)
        if store.root.resolve().is_relative_to(folder.root.resolve()):
            raise InputError(f"{folder.root} holds the runs folder, which would be public too. Choose another folder.")
        folder.require_free()
    return folders


def _catalog_bytes(catalog: Catalog) -> bytes:
    """The catalog's JSON, with a task or entry on each line."""
    head = json.dumps(catalog.model_dump(mode="json", exclude={"tasks", "entries"}), indent=1)
    tasks, entries = (
        ",\n".join(item.model_dump_json(exclude_defaults=True) for item in items)
        for items in (catalog.tasks, catalog.entries)
    )
    return f'{head[:-2]},\n "tasks": [\n{tasks}\n],\n "entries": [\n{entries}\n]}}\n'.encode()


def _read_back(data: dict[str, bytes]) -> Site:
    """Load the Site from its public data files alone, so that the pages can hold nothing that those do not."""
    with TemporaryDirectory() as folder:
        for name, content in data.items():
            (path := Path(folder, name)).parent.mkdir(exist_ok=True)
            path.write_bytes(content)
        return Site.read(Path(folder))


def _require_same_ratings(private: Leaderboards, public: Leaderboards) -> None:
    numbers = [
        sorted(number for board in boards.boards for one in board.ratings for number in (one.low, one.elo, one.high))
        for boards in (private, public)
    ]
    if len(numbers[0]) != len(numbers[1]) or not all(
        math.isclose(*pair, abs_tol=0.01) for pair in zip(*numbers, strict=True)
    ):
        raise InputError(
            "Under pseudonyms these votes give other ratings than paragone rate does, so nothing was published. "
            "If raters took part in several benchmarks, publish them together."
        )
