"""`details.calls`: how each of a track's paid calls ended, which tells a resume where to go on."""

from typing import Any

from harness.music.events import CallEnd
from harness.music.provider import Job
from harness.store import Attempt, Finding, Hold
from harness.store.record import timestamp

_USUAL_TRACK_BYTES = 8 * 2**20  # Three minutes at 320 kbit/s.


def calls(record: Attempt) -> list[dict[str, Any]]:
    """The attempt's paid calls, oldest first."""
    return list(record.details.get("calls", []))


def pending_job(record: Attempt) -> Job | None:
    """The job that is paid for and still to be collected, if there is one."""
    last = calls(record)[-1:]
    return Job(**last[0]["job"]) if last and last[0]["outcome"] == "pending" else None


def unwritten_bytes(record: Attempt) -> int:
    """The size of the track that the last call brought and that could not be stored, or 0.

    A call with no outcome may have been one whose failure could not be stored either.
    """
    match calls(record)[-1:]:
        case [{"outcome": "unwritten", "bytes": int(size)}]:
            return size
        case [{"outcome": "unknown"} as call] if "detail" not in call:
            return _USUAL_TRACK_BYTES
    return 0


def open_call(hold: Hold, price: float | None) -> None:
    """Record a call that is about to go out."""
    _save(hold, [*calls(hold.record), {"time": timestamp(), "outcome": "unknown", "billed": "maybe", "price": price}])


def close_call(hold: Hold, end: CallEnd) -> None:
    """Record how the newest call ended."""
    *earlier, last = calls(hold.record)
    _save(hold, [*earlier, last | end.as_json()])
    end.log(hold)


def _save(hold: Hold, history: list[dict[str, Any]]) -> None:
    """Store the calls in the record, and update its cost and flags. A call that may have been billed counts."""
    record = hold.record
    prices = [call["price"] for call in history if call["billed"] != "no"]
    flags = [flag for flag in record.flags if flag.code != "maybe_billed"]
    if doubts := sum(call["billed"] == "maybe" for call in history):
        detail = f"{doubts} {'call' if doubts == 1 else 'calls'} may have been billed without bringing a track."
        flags.append(Finding(code="maybe_billed", detail=f"{detail} The cost includes that."))
    hold.update(
        details=record.details | {"calls": history},
        begun=bool(prices) or history[-1]["outcome"] == "refused",
        cost_usd=None if None in prices else sum(prices),
        flags=flags,
    )
