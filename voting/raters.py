"""Who may vote: invited panelists, Prolific participants and the public. Only a hash of each link is stored."""

import secrets
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from paragone_base import InputError
from paragone_base.errors import nearest
from paragone_base.files import hash_text
from task_specs import BENCHMARKS, Benchmark
from voting.database import Database, new_id
from voting.errors import Refused, tidy_note

MOST_INVITATIONS = 10_000


@dataclass(frozen=True)
class Invitation:
    """A rater, and the secret part of their personal link."""

    rater: str
    token: str

    def url(self, origin: str = "") -> str:
        """The rater's personal link, or only its path if no `origin` is given."""
        return f"{origin}/vote/{self.token}"


@dataclass(frozen=True)
class Voter:
    """A rater who came by one link. `sessions` is how many it allows, or None to leave that to the check pairs."""

    id: str
    benchmark: str
    source: str
    link: int
    sessions: int | None
    completion_code: str | None

    @property
    def rules(self) -> Benchmark:
        """The definition of the benchmark that they vote on."""
        return BENCHMARKS[self.benchmark]


class Raters:
    """Makes, finds and revokes personal links."""

    def __init__(self, database: Database, public: bool) -> None:
        self._database = database
        self._public = public

    def invite(
        self, benchmark: str, count: int = 1, *, name: str = "", sessions: int | None = None
    ) -> list[Invitation]:
        """Make a link for each of `count` new panelists. `name` is for staff alone, and is never exported."""
        if not 1 <= count <= MOST_INVITATIONS:
            raise InputError(f"Invite 1 to {MOST_INVITATIONS:,} panelists at a time.")
        name = tidy_note(name, "A name")
        with self._database.transaction():
            return [self.add_link(self.add(benchmark, "panel", name=name), sessions=sessions) for _ in range(count)]

    def join_public(self, benchmark: str) -> Invitation:
        """Make a link for a new public voter."""
        self._require_public()
        with self._database.transaction():
            return self.add_link(self.add(benchmark, "public"))

    def identify(self, token: str) -> Voter:
        """Find the voter whom a link stands for. Raises Refused."""
        row = self._database.row(
            """SELECT raters.id, raters.benchmark, source, links.id AS link, sessions, completion_code,
                   raters.revoked_at
               FROM links JOIN raters ON raters.id = rater LEFT JOIN studies ON studies.id = study
               WHERE links.token_hash = ?""",
            hash_text(token),
        )
        if not row:
            raise unknown_link()
        if row["revoked_at"] is not None:
            finished = "SELECT 1 FROM sessions WHERE link = ? AND ending NOTNULL"
            if row["completion_code"] and self._database.row(finished, row["link"]):
                message = f"This link takes no more votes. Your completion code is {row['completion_code']}."
                raise Refused("finished", message, HTTPStatus.FORBIDDEN)
            raise unknown_link()
        if row["source"] == "public":
            self._require_public()
        return Voter(*row[:-1])

    def revoke(self, rater_or_study: str) -> None:
        """Stop a rater's links from working, or a study's from letting anyone new in. The votes stay."""
        database = self._database
        with database.transaction():
            is_study = database.row("SELECT 1 FROM studies WHERE id = ?", rater_or_study)
            table, key = ("studies", rater_or_study) if is_study else ("raters", self.require(rater_or_study))
            database.rows(
                f"UPDATE {table} SET revoked_at = coalesce(revoked_at, ?) WHERE id = ?", database.clock(), key
            )
            database.record("revocation", of=key)

    def require(self, rater: str) -> str:
        """Return a rater's id as it is stored. Raises InputError, with the nearest one."""
        if self._database.row("SELECT 1 FROM raters WHERE id = ?", rater := rater.strip()):
            return rater
        hint = nearest(rater[:80], (row["id"] for row in self._database.rows("SELECT id FROM raters")))
        raise InputError(f"There is no rater {rater[:80]!r}.{hint or ' See paragone panel raters.'}")

    def listing(self, benchmark: str | None = None) -> list[dict[str, Any]]:
        """A row for each link, so a Prolific participant has one for each study.

        `mostly_reports` marks those with two reports or more, and no more votes than reports.
        """
        rows = self._database.scan(
            """SELECT raters.id AS rater, benchmark, source, name, prolific_id, study, prolific_study,
                   prolific_submission, coalesce(votes, 0) AS votes, coalesce(reports, 0) AS reports,
                   coalesce(finished, 0) AS sessions_finished, turned_away, revoked_at IS NOT NULL AS revoked, withdrawn
               FROM links JOIN raters ON raters.id = links.rater LEFT JOIN (
                   SELECT link, count(ended_at) AS finished,
                       sum((SELECT count(*) FROM comparisons WHERE session = sessions.id AND state = 'voted')) AS votes,
                       sum((SELECT count(*) FROM comparisons WHERE session = sessions.id AND state = 'reported'))
                           AS reports
                   FROM sessions GROUP BY link
               ) ON link = links.id
               WHERE benchmark = coalesce(?, benchmark) ORDER BY links.id""",
            benchmark,
        )
        return [
            dict(row) | {"revoked": bool(row["revoked"]), "mostly_reports": row["reports"] >= max(2, row["votes"])}
            for row in rows
        ]

    def add(self, benchmark: str, source: str, **columns: object) -> str:
        """Store a new rater, and return their id."""
        rater, now = new_id("r"), self._database.clock()
        self._database.insert("raters", id=rater, benchmark=benchmark, source=source, created_at=now, **columns)
        return rater

    def add_link(self, rater: str, token: str | None = None, **columns: object) -> Invitation:
        """Store a new link for a rater."""
        token = token or new_token()
        self._database.insert("links", token_hash=hash_text(token), rater=rater, **columns)
        return Invitation(rater, token)

    def _require_public(self) -> None:
        if not self._public:
            raise Refused("not_public", "Public voting is off.", HTTPStatus.FORBIDDEN)


def new_token() -> str:
    """The secret part of a new link."""
    return secrets.token_hex(16)


def unknown_link() -> Refused:
    """The refusal for a link that is mistyped or revoked."""
    message = "This link is not valid. Check that it is whole, or ask whoever invited you for a new one."
    return Refused("unknown_link", message, HTTPStatus.NOT_FOUND)
