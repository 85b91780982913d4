"""What each model's attempts add up to. Cost counts every attempt; the rest counts only final ones."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from harness.store import Attempt, Status
from harness.usage import Usage

PERCENTILES = (10, 50, 90)


def percentile(values: Sequence[int], percent: int) -> int | None:
    """A percentile by nearest rank, so it is always a value that occurred."""
    return sorted(values)[max(0, math.ceil(percent * len(values) / 100) - 1)] if values else None


def failure_codes(record: Attempt) -> list[str]:
    """Why a final attempt is not eligible. A refusal is the cause of its missing entry, so it is named instead."""
    if record.eligible is not False:
        return []
    codes = list(dict.fromkeys(reason.code for reason in record.reasons))
    gave_up = record.status in (Status.REFUSED, Status.FAILED) and codes in ([], ["no_entry"])
    return [record.status.value] if gave_up else codes


@dataclass(frozen=True)
class ModelStats:
    """One model's totals. `watched` counts the final attempts that ran here: imported ones have no turns or cost."""

    model: str
    origins: list[str]
    attempts: int
    ruled: int
    eligible: int
    failures: Counter[str]
    endings: Counter[str]
    cost_usd: float | None
    unpriced: int
    usage: Usage
    watched: int
    turns: list[int | None]
    tool_calls: Counter[str]
    median_first_look: int | None
    never_looked: int
    used_assets: int
    assets: Counter[str]

    @classmethod
    def of(cls, model: str, records: Sequence[Attempt]) -> Self:
        """Add up one model's records. Cost and tokens leave out attempts that were imported or never began."""
        paid = [record for record in records if record.begun and record.origin != "imported"]
        watched = [record for record in paid if record.status.is_final]
        costs = [record.cost_usd for record in paid if record.cost_usd is not None]
        looks = [record.first_look_turn for record in watched if record.first_look_turn is not None]
        return cls(
            model=model,
            origins=sorted({record.origin for record in records} - {"generated"}),
            attempts=len(records),
            ruled=sum(record.is_settled for record in records),
            eligible=sum(bool(record.eligible) for record in records),
            failures=Counter(code for record in records for code in failure_codes(record)),
            endings=Counter(record.status.value for record in records),
            cost_usd=math.fsum(costs) if costs else None,
            unpriced=len(paid) - len(costs),
            usage=sum((record.usage for record in paid), Usage()),
            watched=len(watched),
            turns=[percentile([record.turns for record in watched], percent) for percent in PERCENTILES],
            tool_calls=sum((Counter(record.tool_calls) for record in watched), Counter()),
            median_first_look=percentile(looks, 50),
            never_looked=len(watched) - len(looks),
            used_assets=sum(bool(record.assets) for record in watched),
            assets=Counter(asset for record in watched for asset in record.assets),
        )
