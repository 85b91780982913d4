"""The automatic check: rules on a scene in a fresh sandbox."""

from harness.checker.checker import Checker
from harness.checker.entry import inspect_entry, keep_entry
from harness.checker.playthrough import Playthrough
from harness.checker.settings import CheckSettings
from harness.checker.verdict import Verdict

__all__ = ["CheckSettings", "Checker", "Playthrough", "Verdict", "inspect_entry", "keep_entry"]
