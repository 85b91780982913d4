"""Takes in tracks that were made elsewhere."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from harness.audio import AudioError
from harness.audio.batch import on_every_core
from harness.audio.containers import extension, open_audio
from harness.music.settings import MusicSettings
from harness.music.tracks import Normalizer, find_original
from harness.store import Attempt, Damage, RunStore, Status, StoredAttempt
from harness.store.record import timestamp
from harness.store.stored import ORIGINAL
from paragone_base import InputError
from paragone_base.files import hash_file
from paragone_base.text import one_line
from task_specs import Suite, Task

LARGEST_FILE_MIB = 256

_DEVIATION = "Made elsewhere: its settings and number of tries are not known."


@dataclass(frozen=True)
class Matches:
    """A folder's files, matched to prompts. `strays` match none.

    `unusable` has the prompts whose only files cannot be read. Those use up no attempt.
    """

    files: dict[Task, Path] = field(default_factory=dict)
    unusable: dict[Task, str] = field(default_factory=dict)
    strays: list[Path] = field(default_factory=list)


def match_files(suite: Suite, folder: Path) -> Matches:
    """Match each audio file to the prompt that its stem names. Lyrics and covers of the same name are ignored."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give one with a track a prompt, as in {suite.tasks[0].id}.mp3.")
    tasks = {_folded(task.id): task for task in suite.tasks} | {task.id: task for task in suite.tasks}
    matches = Matches()
    for path in sorted(path for path in folder.iterdir() if not path.name.startswith(".")):
        if not (task := tasks.get(path.stem) or tasks.get(_folded(path.stem))):
            matches.strays.append(path)
            continue
        try:
            _extension(path)
        except AudioError as error:
            if task not in matches.files:
                matches.unusable[task] = f"{path.name}: {error}"
            continue
        if task in matches.files:
            raise InputError(f"{matches.files[task]} and {path} are both for {task.id}. Keep one of them.")
        matches.files[task] = path
        matches.unusable.pop(task, None)
    return matches


def stray_notice(suite: Suite, path: Path) -> str:
    """The warning for a file that matches no prompt. It suggests an id only if the file's name contains it.

    Ids differ by a digit, so the nearest spelling is often the wrong prompt.
    """
    words = _words(path.stem)
    hints = [f" If it is for {task.id}, give it that name." for task in suite.tasks if _words(task.id) in words]
    advice = " Folders are not searched." if path.is_dir() else "".join(hints[:1])
    return f"{path} matches no prompt.{advice}"


def _words(name: str) -> str:
    return f" {' '.join(word.lstrip('0') for word in re.findall(r'[a-z]+|[0-9]+', name.lower()))} "


def import_tracks(
    store: RunStore,
    suite: Suite,
    model: str,
    matches: Matches,
    settings: MusicSettings,
    progress: Callable[[Path], None] = lambda path: None,
) -> list[StoredAttempt]:
    """Store and normalise the matched files as `model`'s entries.

    A clash with a stored attempt is refused before any work. The same import again only finishes what is left.
    """
    if store.is_demo:
        raise InputError(f"{store.root} holds the demo. Choose another folder with --runs.")
    unusable = dict(matches.unusable)
    for task, path in matches.files.items():
        match store.inspect(store.folder(task.benchmark, model, task.id), thorough=True):
            case Damage(problem=problem):
                unusable[task] = problem
            case StoredAttempt() as stored:
                _refuse_another_track(stored, path)
    normalizer = Normalizer(store, settings)

    def new(task: Task) -> Attempt:
        return Attempt.new(suite, task, model, origin="imported", deviations=[_DEVIATION], started_at=timestamp())

    def take_in(task: Task) -> StoredAttempt:
        if task in unusable:
            folder = store.folder(task.benchmark, model, task.id)
            return StoredAttempt(new(task).changed(detail=f"Not imported. {unusable[task]}"), folder)
        path = matches.files[task]
        with store.hold(task.benchmark, model, task.id) as hold:
            if hold.exists:
                _refuse_another_track(StoredAttempt(hold.record, hold.folder), path)
            if not hold.exists or not hold.record.status.is_final:
                hold.save(new(task).changed(details={"imported_from": one_line(path.name)}))
                while left_over := find_original(hold.folder):
                    hold.remove(left_over.name)
                hold.write(f"{ORIGINAL}.{_extension(path)}", path.read_bytes())
                hold.update(status=Status.FINISHED, begun=True, ended_at=timestamp())
            if not hold.record.is_settled:
                normalizer.rule(hold)
            progress(path)
            return StoredAttempt(hold.record, hold.folder)

    return list(on_every_core(take_in, [t for t in suite.tasks if t in matches.files or t in matches.unusable]))


def _extension(path: Path) -> str:
    with open_audio(path) as container:
        if path.stat().st_size > LARGEST_FILE_MIB * 2**20:
            raise AudioError(f"It is over the limit of {LARGEST_FILE_MIB} MiB. Export its audio alone.")
        return extension(container)


def _folded(name: str) -> str:
    return re.sub(r"[\s_–-]+", "-", name.strip().lower())


def _refuse_another_track(stored: StoredAttempt, path: Path) -> None:
    record, original = stored.record, find_original(stored.folder)
    if not record.begun and not record.status.is_final:
        return
    if record.origin != "imported" or not original or hash_file(original) != hash_file(path):
        raise InputError(
            f"{record.model} already has a track or an attempt for {record.task} that is not {path}. "
            "Set it aside with paragone discard, or import under another name."
        )
