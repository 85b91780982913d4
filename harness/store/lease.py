"""One runner at a time holds an attempt, on any number of machines that share its folder.

The holder owns the folder `lease/TOKEN`, and makes every write through the path `lease/TOKEN/../..`.
Replacing a holder renames that folder, so from then on the file system itself refuses its writes.
"""

import errno
import json
import os
import secrets
import socket
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from threading import Event, Thread
from typing import Self

import psutil

from harness.errors import AttemptHeld
from paragone_base.files import json_bytes
from paragone_base.trees import remove_tree

LEASE_SECONDS = 60.0
_RENEWALS = 6
_HOLDER_FILE = "holder.json"


@dataclass(frozen=True)
class Holder:
    """The process that holds a lease, as holder.json describes it."""

    host: str
    machine: str
    boot: str
    namespace: str
    pid: int
    started: float
    lease_seconds: float

    @classmethod
    def this_process(cls, lease_seconds: float) -> Self:
        """Describe the current process."""
        return cls(*_machine_identity(), os.getpid(), _start_time(psutil.Process()), lease_seconds)

    def is_on_this_machine(self) -> bool:
        """Whether its process id means anything here: the same host, boot and namespace."""
        return (self.host, self.machine, self.boot, self.namespace) == _machine_identity()

    def is_dead(self) -> bool:
        """Whether the process is known to have ended. One on another machine never is."""
        host, machine, boot, namespace = _machine_identity()
        if (self.host, self.machine) != (host, machine):
            return False
        if self.boot != boot:
            return True
        if self.namespace != namespace:
            return False
        try:
            process = psutil.Process(self.pid)
            return process.status() == psutil.STATUS_ZOMBIE or abs(_start_time(process) - self.started) > 1.5
        except psutil.NoSuchProcess:
            return True


@cache
def _machine_identity() -> tuple[str, str, str, str]:
    machine, boot, namespace = map(Path, ("/etc/machine-id", "/proc/sys/kernel/random/boot_id", "/proc/self/ns/pid"))
    return (
        socket.gethostname(),
        machine.read_text().strip() if machine.exists() else "",
        boot.read_text().strip() if boot.exists() else "",
        os.readlink(namespace) if namespace.exists() else "",
    )


def _start_time(process: psutil.Process) -> float:
    """When a process started, counted from boot, so that setting the clock does not change it."""
    return process.create_time() - psutil.boot_time()


@dataclass(frozen=True)
class _Claim:
    folder: Path
    holder: Holder | None
    renewed: float

    def is_dead(self) -> bool:
        return self.holder is None or self.holder.is_dead()

    def is_live(self, now: float) -> bool:
        return self.holder is not None and now - self.renewed < self.holder.lease_seconds and not self.is_dead()


def _claims(attempt: Path) -> list[_Claim]:
    try:
        folders = [Path(entry) for entry in os.scandir(attempt / "lease")]
    except (FileNotFoundError, NotADirectoryError):  # A holder may release it at any moment.
        return []
    claims = []
    for folder in folders:
        try:
            file = folder / _HOLDER_FILE
            claims.append(_Claim(folder, Holder(**json.loads(file.read_bytes())), file.stat().st_mtime))
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):  # Released, or lost in a power cut.
            claims.append(_Claim(folder, None, 0))
    return claims


def is_held(attempt: Path) -> bool:
    """Whether a live runner has the attempt."""
    return any(claim.is_live(time.time()) for claim in _claims(attempt))


class Lease:
    """Takes an attempt, or raises AttemptHeld, and renews the claim. `lost` is set if another runner takes over."""

    def __init__(self, attempt: Path, seconds: float = LEASE_SECONDS) -> None:
        token = secrets.token_hex(8)
        self._attempt = attempt
        self._own = attempt / "lease" / token
        self._released = Event()
        self.lost = Event()
        self.fence = self._own / ".." / ".."
        claim = attempt / f".claim-{token}"
        (claim / token).mkdir(parents=True)
        try:
            file = claim / token / _HOLDER_FILE
            file.write_bytes(json_bytes(asdict(Holder.this_process(seconds))))
            # Both times come from the file system, so the machines' clocks need not agree.
            self._take(claim, now=file.stat().st_mtime)
        finally:
            remove_tree(claim)
        Thread(target=self._renew, args=[seconds / _RENEWALS], daemon=True).start()

    def _take(self, claim: Path, now: float) -> None:
        for other in _claims(self._attempt):
            if (holder := other.holder) and other.is_live(now):
                message = f"Process {holder.pid} on {holder.host} holds {self._attempt}."
                raise AttemptHeld(message, not holder.is_on_this_machine(), holder.lease_seconds)
            kind = "dead" if other.is_dead() else "replaced"
            with suppress(FileNotFoundError):
                other.folder.rename(self._attempt / f".{kind}-{other.folder.name}")
        with suppress(OSError):
            (self._attempt / "lease").rmdir()
        try:
            claim.rename(self._attempt / "lease")  # Fails if a rival's token is there.
        except OSError as error:
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
                raise AttemptHeld(f"Another runner has just taken {self._attempt}.") from None
            raise
        for dead in self._attempt.glob(".dead-*"):
            remove_tree(dead)

    def replaced(self) -> list[Path]:
        """What is left of earlier holders that may still be alive, with files open."""
        return list(self._attempt.glob(".replaced-*"))

    def is_valid(self) -> bool:
        """Whether this runner still holds the attempt."""
        return self._own.exists()

    def _renew(self, interval: float) -> None:
        while not self._released.wait(interval):
            try:
                os.utime(self._own / _HOLDER_FILE)
            except FileNotFoundError:
                self.lost.set()
                return
            except OSError:
                continue  # The storage may be back before the lease expires.

    def close(self) -> None:
        """Release the attempt."""
        self._released.set()
        with suppress(OSError):
            (self._own / _HOLDER_FILE).unlink()
            self._own.rmdir()
            self._own.parent.rmdir()
