"""Checks and plays scenes in fresh sandboxes, and keeps what it found."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from threading import Event
from typing import Any, Self

from harness.checker.entry import hash_entry, inspect_entry, is_too_large
from harness.checker.playthrough import PLAYTHROUGH_FILE, Playthrough
from harness.checker.running import Files, Say, SceneCopy, copied, say_nothing
from harness.checker.settings import CheckSettings
from harness.checker.verdict import VERDICT_FILE, Verdict
from harness.store import Finding, Hold, RunStore
from harness.store.record import timestamp
from harness.store.stored import CHECK, OUTPUT, PLAYTHROUGH
from paragone_base import InputError, MachineError
from paragone_base.files import json_bytes, write_atomically
from paragone_base.settings import Settings
from paragone_base.trees import hash_tree
from sandboxes import SandboxSettings, choose_backend
from sandboxes.inside.checking.report import EVIDENCE, REPORT_FILE, Code, Rules
from sandboxes.inside.playing.report import FLAG_PREFIX, FRAME_FILES
from sandboxes.protocol import Backend, Limits, Toolchain

_DEVIATION = "Checked with "


class Checker:
    """Checks and plays scenes, each in a fresh sandbox.

    Safe to share between threads. A fault of its own raises MachineError, and is never a verdict.
    """

    def __init__(
        self, backend: Backend, toolchain: Toolchain, limits: Limits, settings: CheckSettings | None = None
    ) -> None:
        self.backend = backend
        self.toolchain = toolchain
        self.limits = backend.limits_in_force(limits)
        self.settings = settings or CheckSettings()

    @classmethod
    def open(
        cls,
        settings: Settings,
        sandbox: str = "auto",
        progress: Callable[[str], None] = lambda line: None,
        rules: CheckSettings | None = None,
    ) -> Self:
        """The checker that the settings describe. Builds the sandbox's toolchain if that has not been done."""
        rules = rules or settings.section("check", CheckSettings)
        section = settings.section("sandbox", SandboxSettings)
        backend = choose_backend(sandbox, section)
        return cls(backend, backend.prepare(progress), section.limits, rules)

    def check(
        self, scene: Path, out: Path, vendor: Path | None = None, cancel: Event | None = None, say: Say = say_nothing
    ) -> Verdict:
        """Rule on a folder, and write the verdict, screenshots and console log to `out`. `cancel` raises Paused."""
        if reasons := inspect_entry(scene):
            return self._keep({"reasons": reasons}, {}, out)
        with copied(scene, vendor, self.backend, self.limits, cancel, say) as copy:
            rules = Rules(**self.settings.model_dump())
            report, files = _check(copy, rules)
            if report["died"]:  # The machine may have killed it, so it counts only if it happens again.
                report, files = _check(copy, rules)
            if report.get("hurried"):  # Input is meant to help a scene, so it must not fail one that needs none.
                alone, its_files = _check(copy, replace(rules, give_input=False))
                if not alone["reasons"]:
                    report, files = alone, its_files
        return self._keep(report, files, out)

    def play(
        self, scene: Path, out: Path, vendor: Path | None = None, cancel: Event | None = None, say: Say = say_nothing
    ) -> Playthrough:
        """Play a folder for 30 s, and write the pictures and findings to `out`. One that breaks off says why."""
        fields: dict[str, Any] = {"findings": inspect_entry(scene), "notes": [], "complete": False}
        files: Files = {}
        if not fields["findings"]:
            with copied(scene, vendor, self.backend, self.limits, cancel, say) as copy:
                run = copy.run("inside.playing", Rules(**self.settings.model_dump()), FRAME_FILES)
            files = run.files
            fields |= json.loads(files.get(REPORT_FILE, "{}"))
            if run.exhausted:
                fields["findings"].append({"code": Code.CRASHED, "detail": f"{FLAG_PREFIX}: {run.exhausted}"})
            elif run.fault and not fields.get("frames"):
                raise MachineError(f"The scene could not be played: {run.fault}. Run paragone doctor.")
            elif run.fault:
                fields["notes"].append(f"It broke off, which says nothing about the scene: {run.fault}.")
        return _keep_playthrough(fields, files, out)

    def rule(self, hold: Hold, store: RunStore, cancel: Event | None = None, say: Say = say_nothing) -> Verdict:
        """Check an attempt's output with the libraries that it was built on, and store the result in the attempt.

        An entry that becomes eligible is played first, so that review never meets it without its flags.
        """
        record = hold.record
        Verdict.read(hold.folder / CHECK)  # A newer format is refused before it is replaced.
        entry_hash, vendor_hash, vendor = self._as_stored(hold, store)
        with hold.replacing(CHECK) as out:
            if entry_hash is None and is_too_large(record.reasons):
                verdict = self._keep({"reasons": record.reasons}, {}, out)
            else:
                verdict = self.check(hold.folder / OUTPUT, out, vendor, cancel, say)
        if verdict.eligible and not record.eligible:
            try:
                self.play_attempt(hold, store, cancel, say)
            except MachineError as error:
                with hold.replacing(PLAYTHROUGH) as out:
                    _keep_playthrough({"notes": [str(error)], "complete": False}, {}, out)
        hold.update(
            eligible=verdict.eligible,
            reasons=verdict.reasons,
            entry_hash=entry_hash,
            vendor=vendor_hash,
            deviations=[line for line in record.deviations if not line.startswith(_DEVIATION)] + self.deviations(),
        )
        return verdict

    def play_attempt(
        self, hold: Hold, store: RunStore, cancel: Event | None = None, say: Say = say_nothing
    ) -> Playthrough:
        """Store a playthrough in an attempt. Its findings become flags, and the verdict is left alone."""
        *_, vendor = self._as_stored(hold, store)
        with hold.replacing(PLAYTHROUGH) as out:
            playthrough = self.play(hold.folder / OUTPUT, out, vendor, cancel, say)
            # The flags come first: after a kill, a playthrough that is missing is made again.
            others = [flag for flag in hold.record.flags if not flag.detail.startswith(FLAG_PREFIX)]
            hold.update(flags=[*others, *playthrough.findings])
        return playthrough

    def _as_stored(self, hold: Hold, store: RunStore) -> tuple[str | None, str, Path | None]:
        """The hashes of an attempt's entry and libraries, and the libraries' folder unless they are today's."""
        record, output = hold.record, hold.folder / OUTPUT
        entry_hash = hash_entry(output) if output.exists() else None
        if record.entry_hash not in (None, entry_hash):
            raise InputError(f"{output} has changed since it was stored. Restore it, or discard the attempt.")
        vendor_hash = record.vendor or self.toolchain.vendor_hash
        if vendor_hash == self.toolchain.vendor_hash:
            store.keep_vendor(self.toolchain.vendor, vendor_hash)
            return entry_hash, vendor_hash, None
        vendor = store.vendor(vendor_hash)
        if hash_tree(vendor) != vendor_hash:  # The scene would be blamed for what is missing.
            raise InputError(f"{vendor} has changed since it was stored. Restore it from a backup.")
        return entry_hash, vendor_hash, vendor

    def deviations(self) -> list[str]:
        """How this checker differs from the method's."""
        used = {"cores": self.limits.cores, "memory_mib": self.limits.memory_mib} | self.settings.model_dump()
        method = asdict(Limits()) | CheckSettings().model_dump()
        changed = [
            f"{name} = {_spelled(value)}, not {_spelled(method[name])}"
            for name, value in used.items()
            if value != method[name]
        ]
        return [f"{_DEVIATION}{'; '.join(changed)}."] if changed else []

    def _keep(self, report: dict[str, Any], files: Files, out: Path) -> Verdict:
        conditions = {
            "sandbox": self.backend.name,
            "toolchain": dict(self.toolchain.versions),
            "limits": asdict(self.limits),
            "settings": self.settings.model_dump(),
        }
        verdict = Verdict.model_validate(report | {"checked_at": timestamp(), "conditions": conditions})
        _replace_files(out, EVIDENCE, files)
        write_atomically(out / VERDICT_FILE, json_bytes(verdict.model_dump(mode="json")))
        return verdict


def _spelled(value: float) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value:g}"


def _check(copy: SceneCopy, rules: Rules) -> tuple[dict[str, Any], Files]:
    run = copy.run("inside.checking", rules, EVIDENCE)
    if run.exhausted:
        return {"reasons": [Finding(code=Code.CRASHED.value, detail=run.exhausted)], "died": True}, run.files
    if run.fault:
        raise MachineError(f"The checker failed, so there is no verdict: {run.fault}. Run paragone doctor.")
    return json.loads(run.files[REPORT_FILE]), run.files


def _keep_playthrough(fields: dict[str, Any], files: Files, out: Path) -> Playthrough:
    playthrough = Playthrough.model_validate(fields | {"played_at": timestamp()})
    _replace_files(out, FRAME_FILES, {frame.file: files[frame.file] for frame in playthrough.frames})
    write_atomically(out / PLAYTHROUGH_FILE, json_bytes(playthrough.model_dump(mode="json")))
    return playthrough


def _replace_files(out: Path, names: Sequence[str], files: Files) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for name in names:
        if name in files:
            write_atomically(out / name, files[name])
        else:
            (out / name).unlink(missing_ok=True)
