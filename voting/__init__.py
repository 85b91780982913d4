"""The review and voting web app."""

from voting.panel import Panel
from voting.simulation import simulate_votes

__all__ = ["Panel", "simulate_votes"]
