"""From votes to leaderboards."""

from rating.attempts import Attempts
from rating.bradley_terry import fit_pairs
from rating.leaderboards import judge_sessions, rate
from rating.report import write_report
from rating.results import Board, Leaderboards, ModelStats, Rating, Session
from rating.settings import RatingSettings

__all__ = [
    "Attempts",
    "Board",
    "Leaderboards",
    "ModelStats",
    "Rating",
    "RatingSettings",
    "Session",
    "fit_pairs",
    "judge_sessions",
    "rate",
    "write_report",
]
