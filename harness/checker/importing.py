"""Takes in scenes that were made elsewhere."""

from collections.abc import Callable
from pathlib import Path

from harness.checker.checker import Checker
from harness.checker.entry import hash_entry, inspect_entry, is_too_large, keep_entry
from harness.store import Attempt, Damage, RunStore, Status, StoredAttempt
from harness.store.record import timestamp
from paragone_base import InputError
from paragone_base.errors import nearest
from sandboxes.inside.checking.entry import other_page
from sandboxes.inside.checking.report import Code
from sandboxes.inside.serving.files import ENTRY_PAGE, VENDOR_NAME
from task_specs import Suite, Task

_DEVIATION = "Made elsewhere: its instructions, tools, limits and number of tries are not known."
_BUNDLED = ("three", "rapier")
_NOT_SCENES = ("__MACOSX", VENDOR_NAME)


def import_scenes(
    store: RunStore,
    suite: Suite,
    model: str,
    folder: Path,
    make_checker: Callable[[], Checker],
    progress: Callable[[str], None] = lambda line: None,
) -> list[StoredAttempt]:
    """Store and check each `folder`/TASK/. Bad input is refused before anything is written or a sandbox is built.

    The same import again finishes what was cut short, and changes nothing else.
    """
    if store.is_demo:
        raise InputError(f"{store.root} holds the demo. Choose another folder with --runs.")
    scenes = _find_scenes(suite, folder)
    damaged = {}
    for task, scene in scenes.items():
        match store.inspect(place := store.folder(task.benchmark, model, task.id), thorough=True):
            case Damage(problem=problem):
                left = Attempt.new(suite, task, model, origin="imported", detail=f"Not imported. {problem}")
                damaged[task] = StoredAttempt(left.changed(started_at=timestamp()), place)
            case StoredAttempt(record=record):
                _refuse_another_entry(record, scene)
    checker = make_checker()
    imported = []
    for number, (task, scene) in enumerate(scenes.items(), 1):
        if task in damaged:
            imported.append(damaged[task])
            continue
        with store.hold(task.benchmark, model, task.id) as hold:
            if hold.exists:
                _refuse_another_entry(hold.record, scene)
            if not hold.exists or not hold.record.status.is_final:
                now = timestamp()
                hold.save(Attempt.new(suite, task, model, origin="imported", deviations=[_DEVIATION], started_at=now))
                keep_entry(hold, scene)
                hold.update(status=Status.FINISHED, begun=True, ended_at=timestamp())
            if not hold.record.is_settled:
                progress(f"Checking {task.id} ({number} of {len(scenes)})")
                checker.rule(hold, store)
            imported.append(StoredAttempt(hold.record, hold.folder))
    return imported


def _find_scenes(suite: Suite, folder: Path) -> dict[Task, Path]:
    layout = f"It must hold a folder for each task, as in {suite.tasks[0].id}/{ENTRY_PAGE}."
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. {layout}")
    tasks = {_folded(task.id): task for task in suite.tasks} | {task.id: task for task in suite.tasks}
    scenes: dict[Task, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in _NOT_SCENES:
            continue
        if not path.is_dir():
            if path.suffix.lower() in (".html", ".htm") and _folded(path.stem) in tasks:
                raise InputError(f"{path} is a bare page. Move it to {tasks[_folded(path.stem)].id}/{ENTRY_PAGE}.")
            continue
        task = tasks.get(path.name) or tasks.get(_folded(path.name))
        if task is None:
            hint = nearest(path.name, (task.id for task in suite.tasks)) or f" {folder} must hold only task folders."
            raise InputError(f"{path} is not named after a task.{hint} See paragone tasks list 3d.")
        if task in scenes:
            raise InputError(f"{path} is a second folder for {task.id}. Keep one of them.")
        scenes[task] = scene = path.resolve()
        # A folder with no page at all is the model's failure, and counts against it. A misplaced page is a slip.
        if any(reason.code == Code.NO_ENTRY for reason in inspect_entry(scene)) and (page := other_page(scene)):
            raise InputError(f"{path} has no {ENTRY_PAGE}, but has {page!r}. Rename or move that page.")
        if stray := sorted({item.name for item in (scene / VENDOR_NAME).glob("[!.]*")} - {*_BUNDLED}):
            raise InputError(
                f"{path / VENDOR_NAME} holds {stray[0]!r}, which would be lost: the bundled libraries take that "
                "folder's place. Rename the folder, and the page's references to it."
            )
    if not scenes:
        raise InputError(f"{folder} holds no scene. {layout}")
    return scenes


def _folded(name: str) -> str:
    return "-".join(name.lower().replace("_", " ").split())


def _refuse_another_entry(record: Attempt, scene: Path) -> None:
    if not record.begun and not record.status.is_final:
        return
    entry_hash = None if is_too_large(inspect_entry(scene)) else hash_entry(scene)
    if record.origin != "imported" or record.entry_hash != entry_hash:
        raise InputError(
            f"{record.model} already has another attempt at {record.task}. "
            "Set it aside with paragone discard, or import under another name."
        )
