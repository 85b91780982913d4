"""The rules that need no browser: the entry's files, blank pictures, and the fair clock."""

import io
import os
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from harness.checker import inspect_entry
from sandboxes.inside.checking import clock
from sandboxes.inside.checking.entry import MAX_BYTES
from sandboxes.inside.checking.pictures import is_blank
from sandboxes.inside.checking.report import CheckerFault
from tests.support.scenes import write_scene


def codes(folder):
    return [reason.code for reason in inspect_entry(folder)]


def test_the_size_limit_is_exact_and_leaves_out_vendor(tmp_path):
    write_scene(tmp_path, "x", {"big.bin": "", "vendor/three/copy.js": "not counted"})
    os.truncate(tmp_path / "big.bin", MAX_BYTES - 1)
    assert codes(tmp_path) == []
    os.truncate(tmp_path / "big.bin", MAX_BYTES)
    [reason] = inspect_entry(tmp_path)
    assert reason.code == "too_large"
    assert "'big.bin'" in reason.detail


def test_a_misplaced_or_linked_page_is_no_entry(tmp_path):
    write_scene(tmp_path / "dist")
    [reason] = inspect_entry(tmp_path)
    assert (reason.code, "'dist/index.html'" in reason.detail) == ("no_entry", True)
    (tmp_path / "index.html").symlink_to("dist/index.html")
    assert "link" in inspect_entry(tmp_path)[0].detail


def picture(specks, colour):
    image = Image.new("RGB", (1280, 720), (20, 20, 20))
    for speck in range(specks):
        image.putpixel((10 + 3 * speck, 360), colour)
    image.save(file := io.BytesIO(), "png")
    return file.getvalue()


def test_a_picture_needs_ten_pixels_that_stand_out_inside_a_canvas():
    window, left, right = (0, 0, 1280, 720), (0, 0, 100, 720), (100, 0, 1280, 720)
    assert not is_blank(picture(10, (20, 20, 29)), [window])
    assert is_blank(picture(9, (255, 255, 255)), [window])
    assert is_blank(picture(50, (28, 12, 28)), [window])
    assert is_blank(picture(20, (255, 255, 255)), [right, (0, 0, 3, 3)])
    assert not is_blank(picture(20, (255, 255, 255)), [right, left])


def test_a_gizmo_in_a_corner_is_no_picture():
    assert is_blank(picture(50, (255, 255, 255)), [(0, 300, 1280, 720)])


@pytest.mark.parametrize(
    ("ran", "waited", "idle", "expected"),
    [
        (0, 0, 0, 1),
        (0.7, 0.5, 1.3, 1),  # Its threads wake each other on a quiet machine.
        (0.25, 0.75, 0, 0.25),  # One busy thread gets a quarter of a core.
        (2, 6, 0, 0.5),  # The machine has two cores.
        (4, 60, 0, 1),  # More threads earn no more than the method's cores.
        (0.5, 8, 60, 0.125),  # A quota holds it back on a large, idle machine.
    ],
)
def test_pace(ran, waited, idle, expected):
    assert clock.pace(ran, waited, idle) == pytest.approx(expected)


@given(*[st.floats(0, 256)] * 3)
def test_the_clock_never_runs_fast_or_backwards(ran, waited, idle):
    assert 0 <= clock.pace(ran, waited, idle) <= 1


@pytest.fixture
def crowded_core():
    """Four busy processes on one core. Gives the first."""
    spin = f"import os; os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}]); print(flush=True)\nwhile True: pass"
    spinners = [subprocess.Popen([sys.executable, "-c", spin], stdout=subprocess.PIPE, process_group=0) for _ in "1234"]
    for spinner in spinners:
        spinner.stdout.readline()
    yield spinners[0].pid
    for spinner in spinners:
        spinner.kill()
        spinner.communicate()


def test_time_spent_waiting_for_a_core_does_not_count(crowded_core):
    fair = clock.FairClock(crowded_core)
    time.sleep(1.5)
    assert 0 < fair.read() < fair.starved
    assert fair.quiet == 0


def test_a_machine_that_is_too_busy_is_a_fault(crowded_core, monkeypatch):
    monkeypatch.setattr(clock, "_GRACE", 0)
    monkeypatch.setattr(clock, "LONGEST_STRETCH", 0.5)
    fair = clock.FairClock(crowded_core)
    time.sleep(0.7)
    with pytest.raises(CheckerFault, match="too busy"):
        fair.read()
