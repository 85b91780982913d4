"""The pipeline for tracks: a provider makes each, and it is normalised."""

import os
import tempfile
from collections.abc import Sequence
from copy import copy
from itertools import count
from pathlib import Path
from typing import Any, ClassVar

from harness.events import Event
from harness.ledger import stopping_on_write_error
from harness.models.entry import server_url
from harness.music.calls import unwritten_bytes
from harness.music.catalog import declaration
from harness.music.entrant import TrackEntrant
from harness.music.events import TrackEvent
from harness.music.importing import import_tracks, match_files, stray_notice
from harness.music.provider import MusicProvider
from harness.music.providers import PROVIDERS
from harness.music.settings import MusicSettings
from harness.pipeline import Setup
from harness.store import Attempt, StoredAttempt
from paragone_base import InputError
from paragone_base.settings import Section
from task_specs import Suite


class TrackPipeline:
    """The Pipeline of the audio medium."""

    settings_table: ClassVar[str] = "music"
    settings_schema: ClassVar[type[Section]] = MusicSettings
    events: ClassVar[type[Event]] = TrackEvent
    default_concurrency: ClassVar[int] = 2  # The smallest plans of music services allow no more.
    repeats_lost_calls: ClassVar[bool] = False
    has_live_clock: ClassVar[bool] = False

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._settings = MusicSettings.read(setup.settings)

    def entrant(self, name: str, base_url: str | None = None, own: Any = None) -> TrackEntrant:
        """Open a declared model, or a copy of `own`. Raises InputError if `own` is not a MusicProvider."""
        setup = self._setup
        if own is None:
            service = self._built_in_service(name, base_url)
        elif isinstance(own, MusicProvider):
            service = copy(own)
        else:
            raise InputError(f"{name} is not a music model: it must be a MusicProvider. See docs/python.md.")
        service.vocals, service.timeout = bool(setup.benchmark.vocals), self._settings.call_timeout
        return TrackEntrant(name, service, setup.settings, setup.store)

    def machine_conditions(self) -> dict[str, Any]:
        """Empty: a provider makes the track, so nothing about this machine affects it."""
        return {}

    def entry_conditions(self) -> dict[str, Any]:
        """The normaliser's `hold_hot_tracks`. `dual_mono` is left out, since only mono tracks record it."""
        return {"hold_hot_tracks": self._settings.hold_hot_tracks}

    def capacity(self) -> None:
        """None: tracks need no sandbox, so only providers limit how many are made at once."""
        return None  # noqa: RET501

    def check_storage(self, unfinished: Sequence[Attempt]) -> None:
        """Test the disk with a write as large as the largest paid track that was not stored. Raises WriteError."""
        if not (record := max(unfinished, key=unwritten_bytes, default=None)) or not unwritten_bytes(record):
            return
        folder = self._setup.store.folder(record.benchmark, record.model, record.task)
        with stopping_on_write_error(folder), tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(os.urandom(unwritten_bytes(record)))  # Zeros would be compressed away.
            probe.flush()
            os.fsync(probe.fileno())

    def import_entries(self, suite: Suite, model: str, folder: Path) -> list[StoredAttempt]:
        """Import the files that are named after prompts, and log stray files and prompts with no file.

        Raises InputError if no file matches a prompt.
        """
        store, log = self._setup.store, self._setup.log
        earlier = {stored.record.task for stored in store.scan(suite.benchmark, model).attempts if stored.record.begun}
        matches, done = match_files(suite, folder), count(1)
        for path in matches.strays:
            log(stray_notice(suite, path))
        if not matches.files and not matches.unusable:
            raise InputError(
                f"No file in {folder} is named after a prompt, as {suite.tasks[0].id}.mp3 would be. "
                f"See paragone tasks list {suite.benchmark}."
            )
        total = len(matches.files)
        attempts = import_tracks(
            store, suite, model, matches, self._settings, lambda path: log(f"[{next(done)}/{total}] {path}")
        )
        if missing := [task.id for task in suite.tasks if task not in matches.files and task.id not in earlier]:
            log(f"Prompts with no file ({len(missing)} of {len(suite.tasks)}): {', '.join(missing)}")
        return attempts

    def _built_in_service(self, name: str, base_url: str | None) -> MusicProvider:
        model = declaration(name, self._setup.settings)
        if base_url:
            try:
                model = model.model_copy(update={"base_url": server_url(base_url)})
            except ValueError as error:
                raise InputError(f"--base-url: {error}") from None
        return PROVIDERS[model.service](model)
