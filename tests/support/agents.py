"""Drives real attempts: the real program, sandbox and SDK, against a loopback model server."""

import json
import os
import time
from contextlib import contextmanager, suppress

import psutil

from harness.store import RunStore
from tests.support.cli import Forked, paragone
from tests.support.model_servers import Turn, call

QUICK_RETRIES = "[providers.openai-chat]\nfirst_wait = 0.01\nlongest_wait = 0.05\n"
FINISH = Turn(calls=[call("finish", reason="Done.")])


def shell(script, **fields):
    return Turn(calls=[call("code_exec", cmd=script)], **fields)


def writing(html):
    return shell(f"cat > output/index.html <<'END'\n{html}\nEND")


def write_script(path, turns):
    """The same turns, for a replay/ model."""
    path.parent.mkdir(parents=True, exist_ok=True)
    played = [{"text": turn.text, "calls": [vars(one) for one in turn.calls]} for turn in turns]
    path.write_text(json.dumps({"turns": played}))
    return path


def scene_run(*arguments, tasks=("pinball",)):
    return ["run", "3d", "--sandbox", "local", "--json", *(f"--task={task}" for task in tasks), *map(str, arguments)]


def run_scenes(folder, *arguments, expect=1, env=None, **chosen):
    """An attempt with no entry needs no browser, so most tests make none, and end with status 1."""
    done = paragone(*scene_run(*arguments, **chosen), cwd=folder, env=env, expect=expect)
    done.rows = json.loads(done.stdout or "null")
    return done


@contextmanager
def started(arguments, cwd, env=None):
    """Its output goes to out.txt and err.txt. It is killed at the end, and nothing that it started may live on."""
    process = Forked(arguments, cwd, os.environ | (env or {}), [cwd / "out.txt", cwd / "err.txt"])
    try:
        yield process
    finally:
        offspring = descendants(process)
        process.kill()
    until(lambda: not any(map(is_alive, offspring)))


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.02)
    return result


def only_attempt(folder):
    (stored,) = RunStore(folder / "runs").attempts()
    return stored


def events_of(stored, kind):
    return [event for event in stored.events() if event["type"] == kind]


def descendants(process):
    try:
        return psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
    except psutil.NoSuchProcess:
        return []


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
