"""Turns an attempt's original into its entry, and rules on it."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from threading import Lock

from harness.audio import AudioError, normalize
from harness.audio.batch import on_every_core
from harness.audio.flags import TRACK_FLAGS, duplicate_flag, track_flags
from harness.music.settings import MusicSettings
from harness.store import Attempt, Finding, Hold, RunStore, StoredAttempt
from harness.store.record import RECORD_FILE
from harness.store.stored import ORIGINAL, OUTPUT, TRACK
from paragone_base import InputError
from paragone_base.files import hash_file
from paragone_base.trees import hash_tree
from task_specs.benchmarks import benchmarks_of
from task_specs.method import TRACK_SECONDS

# Two identical tracks that end together must not both be the first.
_RULING = Lock()


def find_original(folder: Path) -> Path | None:
    """The attempt's audio as it came from the provider, if it has any."""
    return min(folder.glob(f"{ORIGINAL}.*"), default=None)


class Normalizer:
    """Normalises stored tracks and rules on their eligibility. Safe to share between threads."""

    def __init__(self, store: RunStore, settings: MusicSettings) -> None:
        self._store, self._settings = store, settings
        self._entry_hashes: dict[Path, str | None] = {}

    def rule(self, hold: Hold) -> None:
        """Normalise an attempt's original into its entry, and record its measurements, flags and eligibility.

        Bad audio makes the attempt ineligible. Raises InputError if the original is missing.
        """
        record, original = hold.record, find_original(hold.folder)
        if not original:
            raise InputError(f"{hold.folder} has lost its original track. Restore it, or discard the attempt.")
        kept = {"file": original.name, "bytes": original.stat().st_size, "sha256": hash_file(original)}
        details = record.details | {ORIGINAL: kept}
        try:
            with hold.replacing(OUTPUT) as output:
                track = normalize(original, output / TRACK, self._settings)
        except AudioError as error:
            hold.update(details=details, eligible=False, reasons=[Finding(code="bad_audio", detail=error.cause)])
            return
        seconds = record.details.get("nearest", {}).get("seconds") or TRACK_SECONDS
        flags = [flag for flag in record.flags if flag.code not in TRACK_FLAGS]
        flags += track_flags(track, seconds, self._settings.length_tolerance)
        conditions = record.conditions | {"hold_hot_tracks": self._settings.hold_hot_tracks}
        if track.source.channels == 1:  # It changes nothing for stereo, so only mono tracks must agree on it.
            conditions["dual_mono"] = track.dual_mono
        entry_hash = hash_tree(hold.folder / OUTPUT)
        with _RULING:
            if twin := self._twin(hold.folder, entry_hash):
                flags.append(duplicate_flag(f"{twin.model} for {twin.task}"))
            details |= {"audio": asdict(track)}
            hold.update(details=details, conditions=conditions, entry_hash=entry_hash, flags=flags, eligible=True)

    def redo_mono(self) -> list[StoredAttempt]:
        """Normalise again, from their originals, the mono tracks that were metered the other way."""

        def redo(stored: StoredAttempt) -> StoredAttempt:
            with self._store.hold(stored.record.benchmark, stored.record.model, stored.record.task) as hold:
                hold.update(eligible=None)  # The track and its hash disagree for a moment.
                self.rule(hold)
                return StoredAttempt(hold.record, hold.folder)

        attempts = [stored for name in benchmarks_of("audio") for stored in self._store.scan(name).attempts]
        other_way = not self._settings.dual_mono
        return list(on_every_core(redo, [s for s in attempts if s.record.conditions.get("dual_mono") is other_way]))

    def _twin(self, own_folder: Path, entry_hash: str) -> Attempt | None:
        """Find another attempt with an identical track, or None.

        A settled attempt is read once, so that a large runs folder does not slow every track.
        """
        root, known = self._store.root, self._entry_hashes
        for file in sorted(
            file for name in benchmarks_of("audio") for file in (root / name).glob(f"*/*/{RECORD_FILE}")
        ):
            if file.parent != own_folder and known.get(file, entry_hash) == entry_hash:
                with suppress(InputError, OSError):  # Another attempt's damage is no reason to lose this one.
                    if (other := Attempt.read(file)).entry_hash == entry_hash:
                        return other
                    if other.is_settled:
                        known[file] = other.entry_hash
        return None
