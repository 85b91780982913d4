"""The story that test_cluster.py runs inside a network namespace: a head and two nodes, of which one is killed."""

import json
import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from harness.store import RunStore
from tests.support.agents import events_of, is_alive, kill_all, run_scenes, scene_run, shell, started, until
from tests.support.external import write_agent
from tests.support.model_servers import ChatServer, Turn, call

ADDRESS = "127.0.0.1:6379"
TASKS = ("black-hole", "pinball")
SCRIPT = [
    shell("echo first >> output/log"),
    shell("echo second >> output/log; touch waiting; until test -e go; do sleep 0.05; done"),
    shell("echo third >> output/log; touch waiting-again; until test -e go-on; do sleep 0.05; done"),
    shell("echo fourth >> output/log"),
]


@contextmanager
def node(*options, env=None, hiding=None):
    """Gives a function that kills the node with all that runs on it. `hiding` is a folder that it cannot see."""
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--node-ip-address=127.0.0.1"]
    command += ["--object-store-memory=80000000", "--disable-usage-stats", *options]
    if hiding:
        command = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(hiding), *command]
    process = subprocess.Popen(
        command, env=os.environ | {"PYTHONUNBUFFERED": "1", **(env or {})}, stdout=subprocess.PIPE, text=True
    )
    assert any("runtime started" in line for line in process.stdout)
    root = psutil.Process(process.pid)

    def kill():
        if process.poll() is None:
            kill_all([root, *root.children(recursive=True)])
            process.wait()

    try:
        yield root, kill
    finally:
        kill()


def worker(**options):
    return node(f"--address={ADDRESS}", "--num-cpus=1", **options)


def living_workers():
    code = f"import ray; ray.init({ADDRESS!r}); print('alive=%d' % sum(n['Alive'] for n in ray.nodes()))"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, text=True).stdout
    return int(re.search(r"alive=(\d+)", said)[1]) - 1  # Ray prints its news of dead nodes there too.


def workspaces(folder, holding):
    return [marker.parent for marker in folder.glob(f"runs/3d/*/*/workspace/{holding}")]


def holder_of(workspace):
    (file,) = workspace.parent.glob("lease/*/holder.json")
    return psutil.Process(json.loads(file.read_text())["pid"])


def attempts_survive_a_node_and_the_driver(folder, server, arguments, doomed):
    root, kill = doomed
    with started(scene_run(*arguments, tasks=TASKS), folder, server.env):
        until(lambda: len(workspaces(folder, "waiting")) == 2)
        (lost,) = [one for one in workspaces(folder, "waiting") if root in holder_of(one).parents()]
        (kept,) = set(workspaces(folder, "waiting")) - {lost}
        kill()
        for name in ("go", "go-on"):
            (kept / name).touch()
        until(lambda: (lost / "waiting-again").exists())
        holder = holder_of(lost)
        running = [holder, *holder.children(recursive=True)]
    until(lambda: not any(map(is_alive, running)))
    until(lambda: living_workers() == 1)

    done = run_scenes(folder, *arguments, tasks=TASKS, env=server.env)
    assert [row["status"] for row in done.rows] == ["turn_limit"] * 2
    for stored in RunStore(folder / "runs").attempts():
        assert (stored.output / "log").read_text().split() == ["first", "second", "third", "fourth"]
        assert [event["turn"] for event in events_of(stored, "reply")] == [1, 2, 3, 4]
        assert stored.record.conditions["limits"]["cores"] == 1
    assert len(server.requests) == 8


def unfit_nodes_are_refused(folder, server, arguments):
    from tests.support.asset_library import small_library

    (folder / "shared").mkdir()
    with worker(hiding=folder / "shared"):
        done = run_scenes(folder, *arguments, "--runs", "shared/runs", env=server.env, expect=2)
    assert "Mount shared storage" in done.stderr
    until(lambda: living_workers() == 1)

    (folder / "library").mkdir()
    with (folder / "paragone.toml").open("a") as settings:
        settings.write(small_library(folder / "library"))
    with worker(hiding=folder / "library"):
        done = run_scenes(folder, *arguments, "--runs", "other", env=server.env, expect=2)
    assert "is refused" in done.stderr and "library" in done.stderr
    assert len(server.requests) == 8


def an_external_agent_runs_on_a_node(folder):
    folder.mkdir()
    write_agent(folder, more="[sandbox]\ncores = 1\nmemory_mib = 1024\n")
    with ChatServer([Turn(calls=[call("sh", cmd="echo made > output/log")]), Turn("Done.")]) as server:
        run_scenes(folder, *server.arguments, "--agent", "mine", "--budget", 50, "--ray", ADDRESS, env=server.env)
    (stored,) = RunStore(folder / "runs").attempts()
    assert (stored.record.status, stored.record.turns) == ("finished", 2), stored.record.detail
    assert (stored.output / "log").read_text() == "made\n"


def main(folder, scratch):
    assert [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] == ["lo"]
    (folder / "paragone.toml").write_text("[sandbox]\ncores = 1\nmemory_mib = 1024\n")
    with ExitStack() as stack:
        server = stack.enter_context(ChatServer(SCRIPT))
        stack.enter_context(node("--head", "--num-cpus=0", "--include-dashboard=false", f"--temp-dir={scratch}"))
        stack.enter_context(worker())
        doomed = stack.enter_context(worker())
        arguments = [*server.arguments, "--max-turns", len(SCRIPT), "--ray", ADDRESS]
        attempts_survive_a_node_and_the_driver(folder, server, arguments, doomed)
        an_external_agent_runs_on_a_node(folder / "external")
        unfit_nodes_are_refused(folder, server, arguments)
    for file in (path for path in scratch.rglob("*") if path.is_file()):
        assert server.key.encode() not in file.read_bytes(), file


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
