"""The demo's scripted models. Their commands really run, so what `preview` tells them is real too."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paragone_base.files import json_bytes, write_atomically
from sandboxes.inside.scene_server import IMPORT_MAP

TASKS = ("black-hole", "colosseum", "pinball")
# The strength that simulated panelists give each, in Elo.
SKILLS = {"master": 1180, "journeyman": 1000, "apprentice": 820}

_SCENES = Path(__file__).with_name("scenes")
_SCREENSHOT = "/tmp/preview/screenshot.png"

Turn = dict[str, Any]


@dataclass(frozen=True)
class Slip:
    """A deliberate bug for the master to find: it writes `wrong` for `right`, then says `diagnosis` and mends it."""

    right: str
    wrong: str
    diagnosis: str


_SLIPS = {
    "black-hole": Slip("OUTER = 11.;", "OUTER = 11;", "The shader does not compile: GLSL wants a float for OUTER."),
    "colosseum": Slip(
        "utils/BufferGeometryUtils", "utils/GeometryMergeUtils", "I imported an addon that is not there."
    ),
    "pinball": Slip("ramp.getSpacedPoints", "ramp.getEvenPoints", "The page throws: a curve has no getEvenPoints."),
}


def write_scripts(folder: Path) -> None:
    """Write the replay scripts, as `folder`/MODEL/TASK.json."""
    for model in SKILLS:
        (folder / model).mkdir(parents=True, exist_ok=True)
        for task in TASKS:
            write_atomically(folder / model / f"{task}.json", json_bytes({"turns": _turns(model, task)}))


def _turns(model: str, task: str) -> list[Turn]:
    scene = _read(f"{model}/{task}.js")
    page = _read("index.html").replace("IMPORT_MAP", json.dumps(IMPORT_MAP))
    frame = [_write("index.html", page), _write("stage.js", _read("stage.js"))]
    finish = _turn("It is done.", _call("finish", reason=f"A scripted scene for {task}."))
    if model != "master":
        return [_turn("I will write the scene in one go.", *frame, _write("scene.js", scene)), finish]
    slip = _SLIPS[task]
    mend = f"sed -i 's|{slip.wrong}|{slip.right}|' output/scene.js && preview"
    return [
        _turn("First the page, and what any scene needs.", *frame),
        _turn("Now the scene itself.", _write("scene.js", scene.replace(slip.right, slip.wrong))),
        _turn("I will see what the checker makes of it.", _call("code_exec", cmd="preview")),
        _turn(f"{slip.diagnosis} I will mend that.", _call("code_exec", cmd=mend)),
        _turn("Now for a look at it.", _call("view_image", path=_SCREENSHOT)),
        finish,
    ]


def _read(name: str) -> str:
    return (_SCENES / name).read_text(encoding="utf-8")


def _write(name: str, text: str) -> dict[str, Any]:
    return _call("code_exec", cmd=f"cat > output/{name} <<'END'\n{text}END")


def _call(name: str, **arguments: str) -> dict[str, Any]:
    return {"name": name, "arguments": arguments}


def _turn(text: str, *calls: dict[str, Any]) -> Turn:
    return {"text": text, "calls": list(calls)}
