"""Normalises many files on every core. Threads are enough: the codecs and filters release the interpreter's lock."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from harness.audio.errors import AudioError
from harness.audio.flags import duplicate_flag, track_flags
from harness.audio.normalize import CORES, Normalized, normalize
from harness.audio.settings import DEFAULTS, AudioSettings
from harness.store import Finding
from harness.store.outputs import refuse_kept_path
from paragone_base import InputError
from paragone_base.files import hash_file

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Outcome:
    """What became of one input: a normalised `track`, or an `error`."""

    input: Path
    output: Path
    track: Normalized | None = None
    error: str = ""
    flags: list[Finding] = field(default_factory=list)


def on_every_core(work: Callable[[T], R], items: Sequence[T], jobs: int | None = None) -> Iterator[R]:
    """Map `work` over items in threads, in order. After an interruption or an error, the rest are dropped."""
    pool = ThreadPoolExecutor(jobs or CORES)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


def normalize_files(
    inputs: Sequence[Path],
    folder: Path,
    settings: AudioSettings = DEFAULTS,
    *,
    asked_seconds: float | None = None,
    jobs: int | None = None,
    on_done: Callable[[Path], None] = lambda path: None,
) -> list[Outcome]:
    """Write FOLDER/STEM.mp3 for each input. One that cannot be normalised gets an error, and the rest go on."""
    pairs = [(path, folder / f"{path.stem}.mp3") for path in inputs]
    refuse_kept_path(folder)
    _refuse_shared_stems(pairs)
    _refuse_overwriting(pairs)
    folder.mkdir(parents=True, exist_ok=True)

    def work(pair: tuple[Path, Path]) -> Outcome:
        try:
            track = normalize(*pair, settings)
            outcome = Outcome(*pair, track, flags=track_flags(track, asked_seconds, settings.length_tolerance))
        except AudioError as error:
            outcome = Outcome(*pair, error=str(error))
        on_done(outcome.input)
        return outcome

    outcomes = list(on_every_core(work, pairs, jobs))
    _flag_duplicates([outcome for outcome in outcomes if outcome.track])
    return outcomes


def _refuse_shared_stems(pairs: Sequence[tuple[Path, Path]]) -> None:
    claimed: dict[str, Path] = {}
    for path, output in pairs:
        # Some file systems ignore letter case and the form of accents.
        name = unicodedata.normalize("NFC", output.name).casefold()
        if name in claimed:
            raise InputError(f"{claimed[name]} and {path} would both become {output}. Rename one, or leave it out.")
        claimed[name] = path


def _refuse_overwriting(pairs: Sequence[tuple[Path, Path]]) -> None:
    inputs = {_identity(path): path for path, _ in pairs if path.exists()}
    for _, output in pairs:
        if output.is_dir():
            raise InputError(f"{output} is a folder, so no track can be written there. Choose another --out.")
        if output.exists() and (path := inputs.get(_identity(output))):
            raise InputError(f"Writing {output} would overwrite the input {path}. Choose another --out.")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _flag_duplicates(outcomes: Sequence[Outcome]) -> None:
    """Compares the outputs, so that a copy with other tags is found too."""
    by_hash = defaultdict(list)
    for outcome in outcomes:
        by_hash[hash_file(outcome.output)].append(outcome)
    for first, *others in by_hash.values():
        if others:
            first.flags.append(duplicate_flag(str(others[0].input)))
        for other in others:
            other.flags.append(duplicate_flag(str(first.input)))
