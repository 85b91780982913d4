"""Whether two names mean one model. Hosts add their own prefixes, dates and versions to a maker's name."""

import re

from harness.models import catalog

_HOST_PREFIX = re.compile(r"^([a-z-]+\.)+(?=[a-z])")  # Bedrock's us.anthropic.
_DATE = re.compile(r"[-@](\d{4}-\d\d-\d\d|\d{8}|\d{4})\b")
_SUFFIX = re.compile(
    r"(-v\d+:\d+|:(free|nitro|floor|exacto|latest|\d+)|\.gguf|[-@](\d{4}-\d\d-\d\d|\d\d-\d\d|\d{8}|\d{4}|0\d\d|latest|preview))$"
)


def same_model(asked: str, served: str) -> bool:
    """True for another spelling, a dated snapshot, or an alias that the price list knows."""
    dates = {found[1].replace("-", "") for name in (asked, served) if (found := _DATE.search(name))}
    if len(dates) > 1:
        return False
    if _stem(asked) == _stem(served):
        return True
    if asked.endswith("-latest") and re.fullmatch(rf"{re.escape(_stem(asked))}[-\d]+", _stem(served)):
        return True
    listed = [catalog.canonical_id(name.rpartition("/")[2]) for name in (asked, served)]
    return listed[0] is not None and listed[0] == listed[1]


def _stem(name: str) -> str:
    stem = name.lower().rpartition("/")[2]
    while (shorter := _SUFFIX.sub("", stem)) != stem:
        stem = shorter
    return re.sub(r"[._@]", "-", _HOST_PREFIX.sub("", stem))
