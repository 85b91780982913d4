"""The player that each medium brings."""

from dataclasses import dataclass

from task_specs import BENCHMARKS
from task_specs.benchmarks import Medium


@dataclass(frozen=True)
class Player:
    """How one medium's entries are shown to voters.

    `name` is that of its template, under templates/players, and of its script, under static.
    """

    name: str
    url_format: str
    needs_scene_host: bool


SCENES = Player("scenes", "{scene_origin}/{name}/", needs_scene_host=True)
TRACKS = Player("tracks", "/tracks/{name}", needs_scene_host=False)

_PLAYERS: dict[Medium, Player] = {"page": SCENES, "audio": TRACKS}


def player_of(benchmark: str) -> Player:
    """The player that shows a benchmark's entries."""
    return _PLAYERS[BENCHMARKS[benchmark].medium]
