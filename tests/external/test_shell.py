import os
import pty
import subprocess

import pytest

from tests.support.cli import PARAGONE
from tests.support.external import write_agent

pytestmark = pytest.mark.sandbox

SHELL = [*PARAGONE, "sandbox", "shell", "--sandbox", "local"]


def test_one_command_has_its_streams_its_status_and_the_task(tmp_path):
    write_agent(tmp_path)
    script = 'cat; ls /agent; tail -n 30 "$PARAGONE_TASK_FILE"; seq 100000; echo "$1" >&2; sleep 600 & exit 7'
    command = [*SHELL, "--task", "pinball", "--agent", "mine", "--", "bash", "-c", script, "bash", "two words"]
    done = subprocess.run(command, input="given\n", cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (7, "two words\n")
    assert done.stdout.startswith("given\nmain.py\n") and "# The brief" in done.stdout
    assert done.stdout.endswith("".join(f"{number}\n" for number in range(1, 100001)))


def test_in_a_terminal_ctrl_c_stops_a_command_and_not_the_shell(tmp_path):
    def read_until(text):
        seen = b""
        while text not in seen:
            seen += os.read(master, 1000)

    master, terminal = pty.openpty()
    with subprocess.Popen(SHELL, stdin=terminal, stdout=terminal, stderr=terminal, cwd=tmp_path) as process:
        os.close(terminal)
        read_until(b"sandbox:/workspace$")
        os.write(master, b"sh -c 'echo $((6 * 7))!; exec sleep 600'\n")
        read_until(b"42!")
        os.write(master, b"\x03")
        read_until(b"sandbox:/workspace$")
        os.write(master, b"exit 5\n")
        assert process.wait() == 5
    os.close(master)
