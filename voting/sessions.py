"""Voting sessions. Each step is one transaction, and repeating one changes nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from harness.store.names import public_name
from harness.store.record import Brief
from sandboxes.inside.scene_server import new_prefix
from task_specs import BENCHMARKS
from voting.catalog import Catalog, Entry
from voting.database import Database, new_id
from voting.dealer import Dealer, Session
from voting.errors import Refused, tidy_note
from voting.pool import Pool, Pools
from voting.raters import Voter
from voting.settings import CHECK_EVERY, PanelSettings
from voting.studies import Studies

Side = Literal["a", "b"]

# A page's clock and ours may drift apart by this share of the time that a comparison is open.
_CLOCK_DRIFT = 0.02
# An entry whose model was revealed can be played for this long after the vote.
_REVEALED_SECONDS = 900
_NO_LIMIT = 10**6


@dataclass(frozen=True)
class Comparison:
    """All that a voter may know of a comparison.

    `length` is how many this voter's session will have. `media` and `ahead` are the random names of its entries and of
    the next two.
    """

    id: str
    place: int
    length: int
    brief: Brief
    media: tuple[str, ...]
    ahead: tuple[str, ...]


@dataclass(frozen=True)
class Pause:
    """Why there is no comparison. "ready" is before a first session; "complete" and "reports" are how one ended."""

    reason: Literal["ready", "complete", "reports", "exhausted", "closed", "full"]
    may_begin: bool
    votes: int
    completion_code: str | None


@dataclass(frozen=True)
class Receipt:
    """The vote that stands on a comparison.

    `models` made sides A and B, where the benchmark reveals them. `counted` is false if another vote came first.
    """

    winner: Side
    models: tuple[str, str] | None
    counted: bool = field(default=True, compare=False)


class Sessions:
    """Deals comparisons, and takes votes and reports. `gates` are the seconds that each side needs, by benchmark."""

    def __init__(
        self,
        database: Database,
        catalog: Catalog,
        pools: Pools,
        dealer: Dealer,
        studies: Studies,
        settings: PanelSettings,
        gates: Mapping[str, int],
    ) -> None:
        self._database = database
        self._catalog = catalog
        self._pools = pools
        self._dealer = dealer
        self._studies = studies
        self._settings = settings
        self._gates = gates

    def is_closed(self, benchmark: str) -> bool:
        """Whether staff have closed voting."""
        return self._database.value("SELECT closed_at FROM closed WHERE benchmark = ?", benchmark) is not None

    def set_closed(self, benchmark: str, closed: bool) -> None:
        """Close or reopen voting."""
        database = self._database
        with database.transaction():
            if self.is_closed(benchmark) != closed:
                database.rows("REPLACE INTO closed VALUES (?, ?)", benchmark, database.clock() if closed else None)
                database.record("close" if closed else "reopen", benchmark=benchmark)

    def current(self, voter: Voter, *, begin: bool = False) -> Comparison | Pause:
        """The comparison that the voter is on. With `begin`, a session starts if none is under way."""
        self._catalog.load()
        with self._database.transaction(flush=False):
            sessions = self._sessions(voter)
            ending = sessions[-1]["ending"] if sessions else "ready"
            if self.is_closed(voter.benchmark):
                if ending is None and voter.completion_code:  # They get the code now, and must keep it after a reopen.
                    self._end(sessions[-1]["id"], "exhausted")
                return self._pause(voter, "closed", False, bool(sessions))
            if ending is None:
                session = Session(*sessions[-1][:3])
                if comparison := self._resume(voter, session):
                    return comparison
                self._end(session.id, ending := "exhausted")
                begin = False
            if not sessions and not self._studies.has_place(voter):
                return self._pause(voter, "full", False, False)
            may_begin = self._sessions_left(voter, len(sessions)) > 0
            if begin and may_begin:
                return self._begin(voter) or self._pause(voter, "exhausted", True, bool(sessions))
            return self._pause(voter, ending, may_begin, bool(sessions))

    def comparisons_left(self, voter: Voter, most: int) -> int:
        """Count the votes that a voter could still cast by their link as things stand, up to `most`."""
        pool = self._pools.get(voter.benchmark)
        with self._database.lock:
            sessions = self._sessions(voter)
            room, dealt = self._sessions_left(voter, len(sessions)) * self._settings.session_length, 0
            if sessions and (last := sessions[-1])["ending"] is None:
                room += last["length"] - self._count(last["id"], "voted")
                dealt = self._count(last["id"], "open")
            return min(most, room, dealt + self._dealer.pairs_left(voter, pool, most))

    def vote(
        self,
        voter: Voter,
        comparison: str,
        winner: Side,
        seconds_a: float,
        seconds_b: float,
        fps_a: float | None = None,
        fps_b: float | None = None,
    ) -> Receipt:
        """Record a vote, with each side's time and frame rate. A later one gets the first one's receipt."""
        self._catalog.load()
        database = self._database
        with database.transaction():
            row = self._shown(voter, comparison)
            query = "SELECT model FROM entries WHERE id = ?"
            model_a, model_b = (database.value(query, row[side]) for side in ("entry_a", "entry_b"))
            models = (public_name(model_a), public_name(model_b)) if voter.rules.reveals_models else None
            ballot = (winner, round(seconds_a, 1), round(seconds_b, 1))
            if row["state"] == "voted":
                return Receipt(row["winner"], models, ballot == (row["winner"], row["seconds_a"], row["seconds_b"]))
            self._require_open(voter, row)
            if not self._stands(row, pool := self._pools.get(voter.benchmark)):
                raise _moved_on()
            self._require_time(voter, database.clock() - row["shown_at"], seconds_a, seconds_b)
            # A check that staff retired while it was on screen judges nobody, and is a vote like any other.
            check = None if _is_retired_check(row, pool) else row["quality_check"]
            if check is None:
                tally = self._dealer.tally(voter.benchmark, voter.source)
                tally.add_votes(*((model_a, model_b) if winner == "a" else (model_b, model_a)))
            database.rows(
                """UPDATE comparisons SET state = 'voted', ended_at = ?, vote_id = ?, quality_check = ?, winner = ?,
                   seconds_a = ?, seconds_b = ?, fps_a = ?, fps_b = ? WHERE id = ?""",
                *(database.clock(), new_id("v"), check, *ballot),
                *(fps and round(fps, 1) for fps in (fps_a, fps_b)),
                comparison,
            )
            if row["place"] + 1 == row["length"]:
                self._end(row["session"], "complete")
            return Receipt(winner, models)

    def report(self, voter: Voter, comparison: str, side: Side, note: str = "") -> None:
        """Send one side back to review, with no vote. It needs as long a try as a vote needs with that side.

        The entry stays in voting for others, or a voter could veto a model.
        """
        note = tidy_note(note, "A note")
        database = self._database
        with database.transaction():
            row = self._shown(voter, comparison)
            entry = row[f"entry_{side}"]
            if database.row("SELECT 1 FROM reports WHERE comparison = ? AND entry = ?", comparison, entry):
                return
            self._require_open(voter, row)
            if database.clock() - row["shown_at"] < (gate := self._gates[voter.benchmark]):
                raise Refused("too_soon", f"Try it for {gate} seconds before you report it.")
            query = "UPDATE comparisons SET state = 'reported', ended_at = ? WHERE id = ?"
            database.rows(query, database.clock(), comparison)
            database.insert("reports", comparison=comparison, rater=voter.id, entry=entry, note=note)
            database.rows(
                """UPDATE comparisons SET state = 'dropped'
                   WHERE session = ? AND state = 'open' AND ? IN (entry_a, entry_b)""",
                *(row["session"], entry),
            )
            if self._count(row["session"], "reported") >= self._settings.reports_per_session:
                self._end(row["session"], "reports")

    def votes_cast(self, voter: Voter) -> int:
        """Count a rater's votes, by all their links."""
        query = "SELECT count(*) FROM comparisons WHERE rater = ? AND state = 'voted'"
        return int(self._database.value(query, voter.id))

    def entry_behind(self, media: str) -> Entry | None:
        """The entry that a random name stands for, while its voter may have it."""
        row = self._database.row(
            """SELECT iif(media_a = ?1, entry_a, entry_b) AS entry, benchmark, state
               FROM comparisons JOIN raters ON raters.id = rater
               WHERE (media_a = ?1 OR media_b = ?1) AND revoked_at IS NULL
                   AND (state = 'open' OR state = 'voted' AND ended_at > ?2)""",
            *(media, self._database.clock() - _REVEALED_SECONDS),
        )
        if not row or (row["state"] == "voted" and not BENCHMARKS[row["benchmark"]].reveals_models):
            return None
        return self._pools.get(row["benchmark"]).entries.get(row["entry"])

    def _sessions(self, voter: Voter) -> list[Any]:
        query = "SELECT id, length, seed, ending FROM sessions WHERE rater = ? AND link = ? ORDER BY rowid"
        return self._database.rows(query, voter.id, voter.link)

    def _sessions_left(self, voter: Voter, begun: int) -> int:
        """How many more a link gives. By default a panelist gets one, and as many as the check pairs last."""
        if voter.sessions is not None:
            return max(0, voter.sessions - begun)
        pool = self._pools.get(voter.benchmark)
        if voter.source != "panel" or not pool.checks:
            return _NO_LIMIT
        each = self._settings.session_length // CHECK_EVERY
        unasked = self._dealer.checks_left(voter, pool, len(pool.checks))
        # A few check pairs may have been dealt as ordinary ones, which should not cost the voter a session.
        promised = len(pool.checks) // each - begun if unasked else 0
        return max(unasked // each, promised, 0 if begun else 1)

    def _begin(self, voter: Voter) -> Comparison | None:
        """Start a session and return its first comparison.

        One with nothing to compare gives None and is not recorded, so it uses up none of a link's sessions.
        """
        database = self._database
        session = Session(new_id("s"), self._settings.session_length, self._dealer.new_seed())
        database.rows("SAVEPOINT beginning")
        database.insert("sessions", **vars(session), rater=voter.id, link=voter.link, started_at=database.clock())
        if not (comparison := self._resume(voter, session)):
            database.rows("ROLLBACK TO beginning")
        else:
            self._studies.set_turned_away(voter, None)
        return comparison

    def _resume(self, voter: Voter, session: Session) -> Comparison | None:
        place = self._count(session.id, "voted")
        row = self._fill(voter, session, place)
        if not row and self._drop_open(session.id):  # The last pair may be the one that was dealt ahead.
            row = self._fill(voter, session, place)
        if not row:
            return None
        if row["shown_at"] is None:
            self._database.rows("UPDATE comparisons SET shown_at = ? WHERE id = ?", self._database.clock(), row["id"])
        pool = self._pools.get(voter.benchmark)
        brief = pool.briefs[self._catalog.get(row["entry_a"]).task]
        is_last = place + 1 == session.length
        ahead = None if is_last else self._open_at(session, place + 1) or self._deal(voter, session, place + 1)
        dealt = place + 1 + bool(ahead)
        length = dealt + self._dealer.pairs_left(voter, pool, session.length - dealt)
        return Comparison(row["id"], place, length, brief, _media(row), _media(ahead) if ahead else ())

    def _fill(self, voter: Voter, session: Session, place: int) -> Any:
        """The open comparison at a place, dealt now if there is none, or if it may no longer be asked."""
        pool = self._pools.get(voter.benchmark)
        while row := self._open_at(session, place) or self._deal(voter, session, place):
            if self._stands(row, pool) and (row["shown_at"] is not None or not _is_retired_check(row, pool)):
                break
            self._database.rows("UPDATE comparisons SET state = 'dropped' WHERE id = ?", row["id"])
        return row

    def _open_at(self, session: Session, place: int) -> Any:
        query = "SELECT * FROM comparisons WHERE session = ? AND state = 'open' AND place = ?"
        return self._database.row(query, session.id, place)

    def _deal(self, voter: Voter, session: Session, place: int) -> Any:
        pool = self._pools.get(voter.benchmark)
        if not (deal := self._dealer.deal(voter, session, place, pool)):
            return None
        return self._database.row(
            """INSERT INTO comparisons
                   (id, session, rater, place, entry_a, entry_b, media_a, media_b, quality_check, mixed_conditions)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING *""",
            *(new_id("c"), session.id, voter.id, place, deal.entry_a, deal.entry_b, new_prefix(), new_prefix()),
            *(deal.check, pool.mixed.get(pool.entries[deal.entry_a].task)),
        )

    def _stands(self, row: Any, pool: Pool) -> bool:
        entries = [pool.entries.get(row[side]) for side in ("entry_a", "entry_b")]
        return all(entry and self._catalog.is_intact(entry) for entry in entries)

    def _shown(self, voter: Voter, comparison: str) -> Any:
        row = self._database.row(
            """SELECT comparisons.*, length FROM comparisons JOIN sessions ON sessions.id = session
               WHERE comparisons.id = ? AND comparisons.rater = ? AND shown_at IS NOT NULL""",
            *(comparison, voter.id),
        )
        if not row:
            raise _moved_on()
        return row

    def _require_open(self, voter: Voter, row: Any) -> None:
        if self.is_closed(voter.benchmark):
            raise Refused("closed", "Voting has closed.")
        if row["state"] != "open":
            raise _moved_on()

    def _require_time(self, voter: Voter, elapsed: float, seconds_a: float, seconds_b: float) -> None:
        """Refuse a vote unless each side had its minimum time.

        Only one side can be watched or heard at a time, so the two times must fit in the time since it was shown.
        """
        gate = self._gates[voter.benchmark]
        is_enough = seconds_a >= gate and seconds_b >= gate and elapsed >= 2 * gate
        if not (is_enough and seconds_a + seconds_b <= elapsed * (1 + _CLOCK_DRIFT)):
            message = f"That vote came too soon: each side needs {gate} seconds. Try again in a moment."
            raise Refused("too_soon", message)

    def _count(self, session: str, state: str) -> int:
        query = "SELECT count(*) FROM comparisons WHERE session = ? AND state = ?"
        return int(self._database.value(query, session, state))

    def _end(self, session: str, ending: str) -> None:
        database = self._database
        database.rows("UPDATE sessions SET ended_at = ?, ending = ? WHERE id = ?", database.clock(), ending, session)
        self._drop_open(session)

    def _drop_open(self, session: str) -> bool:
        query = "UPDATE comparisons SET state = 'dropped' WHERE session = ? AND state = 'open' RETURNING 1"
        return bool(self._database.rows(query, session))

    def _pause(self, voter: Voter, reason: Any, may_begin: bool, took_part: bool) -> Pause:
        """Build the Pause for a voter. Whoever took part gets the completion code, whatever their check answers."""
        if not took_part and reason != "ready":
            self._studies.set_turned_away(voter, reason)
        return Pause(reason, may_begin, self.votes_cast(voter), voter.completion_code if took_part else None)


def _is_retired_check(row: Any, pool: Pool) -> bool:
    return row["quality_check"] is not None and all(check.id != row["quality_check"] for check in pool.checks)


def _media(row: Any) -> tuple[str, ...]:
    return row["media_a"], row["media_b"]


def _moved_on() -> Refused:
    return Refused("moved_on", "That comparison was settled in another tab, or staff took it out.")
