"""python -m inside.playing ENTRY VENDOR OUT RULES_JSON: a playthrough's side of a sandbox."""

import json
import sys
from functools import partial
from pathlib import Path

from ..checking.report import CheckerFault, Rules, note_progress
from ..scene_server import Scene
from .player import Player
from .playthrough import Playthrough
from .report import time_allowed

entry, vendor, out = map(Path, sys.argv[1:4])
rules = Rules(**json.loads(sys.argv[4]))
try:
    with Player.opened(Scene(entry, vendor), rules, partial(note_progress, out)) as player:
        Playthrough(player, rules, out).play(spare=time_allowed(rules) / 3)
except CheckerFault as fault:
    sys.exit(str(fault))
