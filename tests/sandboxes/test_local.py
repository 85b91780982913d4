"""What only the local back end does."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from paragone_base import InputError
from sandboxes import Limits, SandboxSpec
from sandboxes.local import cgroup
from sandboxes.local.borrowed import COMMANDS, find_chromium
from tests.sandboxes.helpers import LONG, output_of
from tests.support.sandboxes import docker_backend, local_backend

pytestmark = pytest.mark.sandbox

TRY_CALLS = """python3 - <<'END'
import ctypes, errno, socket
libc = ctypes.CDLL(None, use_errno=True)
for number in (250, 425):
    libc.syscall(number, -1, 0, 0, 0, 0)
    print(errno.errorcode[ctypes.get_errno()])
try:
    socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
except OSError as error:
    print(errno.errorcode[error.errno])
END"""
AS_A_USER = """
import os, sys
from pathlib import Path
from sandboxes import SandboxSettings, SandboxSpec, choose_backend

assert os.geteuid() != 0
sandbox = choose_backend("local", SandboxSettings(cgroups=False)).start(SandboxSpec(Path(sys.argv[1])))
print(sandbox.run("whoami; grep CapBnd /proc/self/status; touch made", 120).stdout)
sandbox.close()
"""


def started(backend, workspace, **limits):
    return closing(backend.start(SandboxSpec(workspace, limits=Limits(**limits))))


def test_system_calls_that_reach_past_namespaces_are_filtered(workspace):
    with started(local_backend(), workspace) as sandbox:
        assert output_of(sandbox, TRY_CALLS).split() == ["EPERM", "ENOSYS", "EAFNOSUPPORT"]


def test_the_watchdog_undoes_a_widened_affinity(workspace):
    with started(local_backend(cgroups=False), workspace, cores=1) as sandbox:
        script = "taskset -pc 0-1023 $$ >/dev/null; until [ $(env -u OMP_NUM_THREADS nproc) = 1 ]; do sleep 0.05; done"
        assert sandbox.run(script, LONG).exit_code == 0


def test_the_path_for_a_user_who_is_not_root(workspace):
    local_backend()
    become = ["unshare", "--map-user=1234", "--map-group=1234"] if os.geteuid() == 0 else []
    said = subprocess.check_output([*become, sys.executable, "-c", AS_A_USER, workspace], text=True)
    assert said.split() == ["model", "CapBnd:", "0" * 16]
    assert (workspace / "made").stat().st_uid == os.geteuid()


def test_the_hosts_other_programs_are_off_the_path(workspace):
    assert Path("/usr/bin/bwrap").exists()
    with started(local_backend(), workspace) as sandbox:
        assert sandbox.run("command -v bwrap", LONG).exit_code == 1


def test_every_borrowed_command_is_in_the_docker_image_too(workspace):
    with started(local_backend(), workspace) as sandbox:
        names = output_of(sandbox, f"ls {COMMANDS} | tee names").split()
    assert {"sed", "ps", "curl"} <= set(names)
    with started(docker_backend(), workspace) as sandbox:
        assert output_of(sandbox, 'while read -r name; do type -P "$name" >/dev/null || echo $name; done <names') == ""


def test_a_chosen_chromium_must_be_the_program_itself(tmp_path):
    (tmp_path / "chrome").touch()
    with pytest.raises(InputError, match=r"beside its \.pak files"):
        find_chromium(tmp_path / "chrome")
    (tmp_path / "resources.pak").touch()
    assert find_chromium(tmp_path / "chrome") == tmp_path / "chrome"


@pytest.fixture
def unified(tmp_path):
    """The files of cgroups version 2, as systemd lays them out for a user's terminal."""
    for folder in (tmp_path, tmp_path / "app.slice", tmp_path / "app.slice/terminal.scope"):
        folder.mkdir(exist_ok=True)
        (folder / "cgroup.controllers").write_text("cpu memory pids\n")
        (folder / "cgroup.subtree_control").write_text("memory pids\n")
        (folder / "cgroup.procs").touch()
        (folder / "memory.max").write_text("max\n")
        (folder / "cpu.max").write_text("max 100000\n")
    return cgroup.own_cgroups("0::/app.slice/terminal.scope\n", tmp_path)


def test_a_version_2_cgroup_goes_beside_ours_with_the_delegated_controllers(unified, tmp_path):
    homes = cgroup.delegated(unified, tmp_path)
    assert homes == {"memory": tmp_path / "app.slice", "pids": tmp_path / "app.slice"}
    [folder] = set(cgroup.create(homes, Limits(memory_mib=256, processes=50)).values())
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"memory.max": "268435456", "pids.max": "50"}

    (tmp_path / "app.slice/cgroup.subtree_control").write_text("pids\n")
    assert cgroup.delegated(unified, tmp_path) == {}


def test_the_runners_own_cgroups_cap_what_it_can_give(unified, tmp_path):
    assert cgroup.ceiling(unified, tmp_path) == (float("inf"), float("inf"))
    (tmp_path / "app.slice/memory.max").write_text("1000000\n")
    (tmp_path / "app.slice/terminal.scope/cpu.max").write_text("250000 100000\n")
    assert cgroup.ceiling(unified, tmp_path) == (2.5, 1_000_000)


def test_only_our_own_old_cgroups_are_swept_up(tmp_path):
    for name in ("paragone-0123456789ab", "paragone-ba9876543210", "paragone-engine.abcde"):
        (tmp_path / name).mkdir()
        os.utime(tmp_path / name, None if "-ba" in name else (0, 0))
    cgroup.remove_abandoned({"pids": tmp_path})
    assert sorted(folder.name for folder in tmp_path.iterdir()) == ["paragone-ba9876543210", "paragone-engine.abcde"]
