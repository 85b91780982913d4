"""python -m inside.checking ENTRY VENDOR OUT RULES_JSON: the checker's side of a sandbox."""

import json
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path

from ..scene_server import Scene
from .judge import Judge
from .report import REPORT_FILE, CheckerFault, Rules, note_progress
from .tab import Tab

entry, vendor, out = map(Path, sys.argv[1:4])
rules = Rules(**json.loads(sys.argv[4]))
try:
    with Tab.opened(Scene(entry, vendor), rules, partial(note_progress, out)) as tab:
        report = Judge(tab, rules, out).rule()
except CheckerFault as fault:
    sys.exit(str(fault))
(out / REPORT_FILE).write_text(json.dumps(asdict(report)))
