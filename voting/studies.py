"""Studies on Prolific: who gets in, who has a place, and who gets the completion code."""

import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from paragone_base import InputError
from paragone_base.files import hash_text
from voting.database import Database, new_id
from voting.errors import Refused
from voting.raters import Invitation, Raters, Voter, new_token, unknown_link
from voting.signed_links import SignedLinks, not_signed

PLACE_HELD_SECONDS = 1800

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")


@dataclass(frozen=True)
class Study:
    """A new study, with the secret part of its link."""

    id: str
    token: str

    def url(self, origin: str) -> str:
        """The link to paste into Prolific, which fills in the placeholders."""
        return f"{origin}/prolific/{self.token}?" + "&".join(f"{name}={{{{%{name}%}}}}" for name in _PARAMETERS)


class Studies:
    """Admits Prolific participants to studies, and counts the places that they take.

    A participant is one rater in every study, and gets one session in each. A place is taken by beginning that session.
    Until then it is only held for a while, and not for anyone who was turned away.
    """

    def __init__(self, database: Database, raters: Raters) -> None:
        self._database = database
        self._raters = raters
        self._signed_links = SignedLinks(database.clock)

    def add(
        self, benchmark: str, completion_code: str, places: int, *, signed: bool = False, workspace: str | None = None
    ) -> Study:
        """Add a study. With `signed`, or a `workspace`, only links that Prolific has signed get in."""
        if not _ID.fullmatch(code := completion_code.strip()):
            raise InputError("A completion code is up to 64 letters and digits. Copy it from the study on Prolific.")
        if workspace is not None and not _ID.fullmatch(workspace := workspace.strip()):
            raise InputError("A workspace's id is letters and digits. Copy it from its address on Prolific.")
        study, database = Study(new_id("p"), new_token()), self._database
        with database.transaction():
            database.insert(
                "studies",
                id=study.id,
                token_hash=hash_text(study.token),
                created_at=database.clock(),
                benchmark=benchmark,
                completion_code=code,
                places=places,
                signed=signed or bool(workspace),
                workspace=workspace,
            )
        return study

    def enter(self, token: str, query: Mapping[str, str], origin: str) -> Invitation:
        """Give a visitor from Prolific their personal link, the same one each time. Raises Refused."""
        database = self._database
        if not (study := database.row("SELECT * FROM studies WHERE token_hash = ?", hash_text(token))):
            raise unknown_link()
        ids = {name: query.get(name, "").strip() for name in _PARAMETERS}
        participant, prolific_study, submission = ids.values()
        if not all(map(_ID.fullmatch, (participant, prolific_study or "0", submission or "0"))):
            message = "This link came without your Prolific ID. Open the study from Prolific again."
            raise Refused("no_prolific_id", message, HTTPStatus.BAD_REQUEST)
        # Derived, so that a participant who comes back gets the same link though none is stored.
        own_token = hmac.new(token.encode(), participant.encode(), "sha256").hexdigest()[:32]
        if (link := self._link(own_token)) and link["has_finished"]:
            return Invitation(link["rater"], own_token)
        self._require_signature(study, query.get("prolific_token"), f"{origin}/prolific/{token}", ids)

        with database.transaction():
            if link := self._link(own_token):
                return Invitation(link["rater"], own_token)
            known = database.row(
                "SELECT id, revoked_at FROM raters WHERE benchmark = ? AND prolific_id = ?",
                *(study["benchmark"], participant),
            )
            if study["revoked_at"] is not None or (known and known["revoked_at"] is not None):
                message = "This study is not open to you. Please return it on Prolific."
                raise Refused("unknown_link", message, HTTPStatus.NOT_FOUND)
            if self._is_full(study["id"]):
                raise Refused("full", "This study is full. Please return it on Prolific.", HTTPStatus.FORBIDDEN)
            return self._raters.add_link(
                known["id"] if known else self._raters.add(study["benchmark"], "panel", prolific_id=participant),
                own_token,
                sessions=1,
                study=study["id"],
                prolific_study=prolific_study,
                prolific_submission=submission,
                place_held_until=database.clock() + PLACE_HELD_SECONDS,
            )

    def has_place(self, voter: Voter) -> bool:
        """Whether a voter may begin. Those who came by no study always may."""
        study = self._database.value("SELECT study FROM links WHERE id = ?", voter.link)
        return not study or not self._is_full(study, but_for=voter.link)

    def set_turned_away(self, voter: Voter, reason: str | None) -> None:
        """Note why a voter could not begin, which frees their place. None says that they have begun after all."""
        query = """UPDATE links SET place_held_until = NULL, turned_away = ?1
                   WHERE id = ?2 AND (?1 IS NULL OR NOT EXISTS (SELECT 1 FROM sessions WHERE link = ?2))"""
        with self._database.transaction(flush=False):
            self._database.rows(query, reason, voter.link)

    def _link(self, token: str) -> Any:
        return self._database.row(
            """SELECT rater, EXISTS (SELECT 1 FROM sessions WHERE link = links.id AND ending NOTNULL) AS has_finished
               FROM links WHERE token_hash = ?""",
            hash_text(token),
        )

    def _is_full(self, study: str, but_for: int | None = None) -> bool:
        query = """SELECT count(*) >= (SELECT places FROM studies WHERE id = ?1) FROM links
                   WHERE study = ?1 AND id IS NOT ?2
                       AND (place_held_until > ?3 OR EXISTS (SELECT 1 FROM sessions WHERE link = links.id))"""
        return bool(self._database.value(query, study, but_for, self._database.clock()))

    def _require_signature(self, study: Any, signature: str | None, url: str, ids: Mapping[str, str]) -> None:
        """Raise Refused unless the link is signed as the study requires.

        The first signed link shows that a study uses them, and for which workspace. Later ones must match.
        """
        if not signature:
            if study["signed"]:
                raise not_signed()
            return
        workspace = self._signed_links.verify(signature, url, ids)
        query = "UPDATE studies SET signed = 1, workspace = coalesce(workspace, ?) WHERE id = ? RETURNING workspace"
        with self._database.transaction(flush=False):
            if self._database.value(query, workspace, study["id"]) != workspace:
                raise not_signed()
