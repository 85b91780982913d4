"""Puts finished attempts straight into a run store."""

import json
from itertools import count

from harness.store import Attempt, Status
from harness.usage import Usage
from paragone_base.files import hash_file
from paragone_base.trees import hash_tree
from task_specs.tasks import Suite, Task

_STARTS = (f"2026-01-01T00:00:00.{number:06}+00:00" for number in count())


def planned(benchmark="3d", model="alpha", task="cube", category="space", text=None, **fields):
    spec = Task(benchmark, task, category, text or f"Make {task}.", title=task.capitalize())
    return Attempt.new(Suite("test", "1", benchmark, (spec,)), spec, model, **fields)


def store_entry(store, files, **fields):
    """`files` maps names in the output folder to bytes; `fields` are those of `planned`."""
    record = planned(**{"status": Status.FINISHED, "begun": True, "eligible": True} | fields)
    with store.hold(record.benchmark, record.model, record.task) as hold:
        with hold.replacing("output") as output:
            for name, data in files.items():
                (output / name).parent.mkdir(parents=True, exist_ok=True)
                (output / name).write_bytes(data)
        hold.save(record.changed(entry_hash=hash_tree(hold.folder / "output")))
    return store.find(record.benchmark, record.model, record.task)


def store_conversation(store, files=None, *, turns=3, finished=True, text="Working.", **fields):
    """A 3D attempt with a transcript, an image and a check or a workspace. Each turn costs ten cents."""
    record = planned(**{"begun": True, "started_at": next(_STARTS)} | fields)
    with store.hold(record.benchmark, record.model, record.task) as hold:
        hold.save(record)
        hold.write("images/0a.jpg", b"picture")
        hold.write("workspace/notes.txt", b"notes")
        hold.log("start", clock=0, waiting=0, instructions="Build it.", tools=[])
        hold.log("user", clock=0, waiting=0, kind="brief", text=record.brief.text)
    return continue_conversation(store, record, files, turns=turns, finished=finished, text=text)


def continue_conversation(store, record, files=None, *, turns=1, finished=True, text="Working."):
    """Take an attempt of `store_conversation` further."""
    call = {"id": "call", "name": "view_image", "arguments": '{"path": "a.png"}'}
    reply = {"text": text, "thinking": "", "calls": [call], "stop": "complete", "usage": vars(Usage(100, 10))}
    with store.hold(record.benchmark, record.model, record.task) as hold:
        for turn in range(hold.record.turns + 1, hold.record.turns + turns + 1):
            now = {"clock": turn, "waiting": 0, "turn": turn}
            hold.log("reply", **now, **reply, raw_usage={}, cost_usd=0.1, rates=None, host=None, state=None)
            hold.log("tool_result", **now, call=0, text="This is a.png.", is_error=False, image="images/0a.jpg")
            totals = {"usage": Usage(100 * turn, 10 * turn), "tool_calls": {"view_image": turn}}
            hold.update(turns=turn, clock_seconds=turn, cost_usd=turn / 10, **totals)
        if finished:
            hold.log("end", clock=hold.record.turns, waiting=0, status="finished", detail="Done.")
            for name, data in (files or {"index.html": b"<p>A scene"}).items():
                hold.write(f"output/{name}", data)
            hold.write("check/verdict.json", b'{"format": 1}')
            hold.remove("workspace")
            hold.update(status=Status.FINISHED, eligible=True, entry_hash=hash_tree(hold.folder / "output"))
        else:
            hold.log("pause", clock=hold.record.turns, waiting=0)
            hold.update(status=Status.INTERRUPTED)
    return store.find(record.benchmark, record.model, record.task)


def store_track(store, audio, extension="wav", **fields):
    """A finished music attempt. `audio` is both its original and its entry, and need not be sound."""
    record = store_entry(
        store, {"track.mp3": audio}, **{"benchmark": "vocal", "started_at": next(_STARTS)} | fields
    ).record
    with store.hold(record.benchmark, record.model, record.task) as hold:
        hold.write(name := f"original.{extension}", audio)
        original = {"file": name, "bytes": len(audio), "sha256": hash_file(hold.folder / name)}
        hold.update(details=record.details | {"original": original})
    return store.find(record.benchmark, record.model, record.task)


def edit_record(folder, **changes):
    """Change attempt.json behind the store's back."""
    path = folder / "attempt.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
