"""Write access to one attempt."""

import json
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from harness.errors import LeaseLost
from harness.store.lease import Lease
from harness.store.record import RECORD_FILE, Attempt, timestamp
from harness.store.stored import OUTPUT
from harness.store.transcript import TRANSCRIPT_FILE, Line, append_line, drop_torn_line
from paragone_base.files import flush_folder, json_bytes, write_atomically
from paragone_base.text import without_secrets
from paragone_base.trees import copy_tree, file_sizes, flush_tree, remove_tree

WORKSPACE = "workspace"


class Hold:
    """Writes to one attempt. A write is durable when it returns, and raises LeaseLost if another runner took over."""

    def __init__(self, folder: Path, lease: Lease) -> None:
        self.folder = folder
        self._lease = lease
        self._record: Attempt | None = None
        self._transcript_is_whole = False
        if (folder / RECORD_FILE).exists():
            self._record = Attempt.read(folder / RECORD_FILE)
        self._recover()

    @property
    def exists(self) -> bool:
        """Whether the attempt has a record yet."""
        return self._record is not None

    @property
    def record(self) -> Attempt:
        """The record as it was last saved."""
        assert self._record, "save a record first"
        return self._record

    @property
    def lost(self) -> threading.Event:
        """Set when another runner has taken over."""
        return self._lease.lost

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a path to the folder that works only while we hold the lease. Never resolve it or make its parents."""
        try:
            yield self._lease.fence
        except OSError:
            if self._lease.is_valid():
                raise
            raise LeaseLost(f"Another runner took over {self.folder}.") from None

    def save(self, record: Attempt) -> None:
        """Write the record, with the time and the sizes of the entry and the transcript."""
        record = record.changed(
            detail=without_secrets(record.detail),
            updated_at=timestamp(),
            entry_bytes=sum(file_sizes(self.folder / OUTPUT)) if record.entry_hash else None,
            transcript_bytes=self._transcript_bytes() if record.begun or record.status.is_final else 0,
        )
        self.write(RECORD_FILE, json_bytes(record.model_dump(mode="json")))
        self._record = record

    def _transcript_bytes(self) -> int:
        """The size to record. It never goes down, so a transcript that is cut during the attempt is still noticed."""
        with self.writing() as folder:
            if not self._transcript_is_whole:
                drop_torn_line(folder / TRANSCRIPT_FILE)
            size = (folder / TRANSCRIPT_FILE).stat().st_size if (folder / TRANSCRIPT_FILE).exists() else 0
        return max(size, self._record.transcript_bytes or 0) if self._record else size

    def update(self, **changes: Any) -> None:
        """Change some fields of the record, and save it."""
        self.save(self.record.changed(**changes))

    def write(self, name: str, data: bytes) -> None:
        """Write a file atomically. `name` may lie one folder down."""
        with self.writing() as folder:
            if "/" in name:
                (folder / name).parent.mkdir(exist_ok=True)
            write_atomically(folder / name, data)

    def log(self, kind: str, /, **fields: Any) -> Line:
        """Append a timestamped event of type `kind` to the transcript, and return it."""
        event = {"type": kind, "time": timestamp(), **fields}
        with self.writing() as folder:
            if not self._transcript_is_whole:
                drop_torn_line(folder / TRANSCRIPT_FILE)
            first, self._transcript_is_whole = not self._transcript_is_whole, False
            append_line(folder / TRANSCRIPT_FILE, json.dumps(event))
            if first:
                flush_folder(folder)
            self._transcript_is_whole = True
        return event

    @contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """Yield an empty folder to fill. After the block it replaces `name`, whole or not at all."""
        staged = f".scratch-{secrets.token_hex(8)}"
        with self.writing() as folder:
            (folder / staged).mkdir()
            try:
                yield self.folder / staged
                flush_tree(folder / staged)
                (folder / staged).rename(folder / f".next-{name}")
            finally:
                remove_tree(self.folder / staged)
            self._promote(folder, name)

    def remove(self, name: str) -> None:
        """Delete a file or a folder of the attempt, whole or not at all."""
        with self.writing() as folder:
            if (folder / name).is_symlink() or (folder / name).exists():
                aside = (folder / name).rename(folder / f".scratch-{secrets.token_hex(8)}")
                with suppress(OSError):  # The next holder tries again.
                    remove_tree(aside)

    def _promote(self, folder: Path, name: str) -> None:
        self.remove(name)
        (folder / f".next-{name}").rename(folder / name)
        flush_folder(folder)

    def _recover(self) -> None:
        with self.writing() as folder:
            for staged in self.folder.glob(".next-*"):
                self._promote(folder, staged.name.removeprefix(".next-"))
            for litter in [*self.folder.glob(".scratch-*"), *self.folder.glob(".*.partial")]:
                self.remove(litter.name)
            if replaced := self._lease.replaced():
                self._detach_from_replaced_holder()
                for leftover in replaced:
                    self.remove(leftover.name)

    def _detach_from_replaced_holder(self) -> None:
        """Go on with copies of the workspace and the transcript, which the last holder may still have open."""
        if (self.folder / TRANSCRIPT_FILE).exists():
            self.write(TRANSCRIPT_FILE, (self.folder / TRANSCRIPT_FILE).read_bytes())
        if (self.folder / WORKSPACE).exists():
            with self.replacing(WORKSPACE) as copy:
                copy_tree(self.folder / WORKSPACE, copy, keep_links=True)
