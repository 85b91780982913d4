"""Puts a playthrough into an attempt's folder."""

import PIL.Image

from harness.checker.playthrough import PLAYTHROUGH_FILE, Frame, Playthrough
from harness.store import Finding
from harness.store.stored import PLAYTHROUGH

WENT_BLANK = Finding(code="blank", detail="The picture was <one> colour at 30 s.")
FLAGS = [Finding(code="blank", detail=f"In the playthrough: {WENT_BLANK.detail}")]


def add_playthrough(attempt):
    """Four pictures. The last is blank, and only approximate."""
    (folder := attempt / PLAYTHROUGH).mkdir()
    frames = []
    for number, colour in enumerate(["teal", "olive", "navy", "black"]):
        PIL.Image.new("RGB", (320, 180), colour).save(folder / (name := f"frame-{number}.jpg"))
        frames.append(Frame(file=name, seconds=10 * number, input="held ArrowUp", approximate=number == 3))
    played = Playthrough(frames=frames, findings=[WENT_BLANK], notes=["Some draws were skipped."])
    (folder / PLAYTHROUGH_FILE).write_text(played.model_dump_json())
    return folder
