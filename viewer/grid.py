"""One page of the grid of tasks by models."""

import math
from dataclasses import dataclass
from typing import Self

from harness.store.record import Brief
from viewer.index import DAMAGED, FILTERS, Cell, Listing

# A page's cost grows with its cells, so more models mean fewer tasks to a page.
CELLS_ON_A_PAGE = 720
MODELS_ON_A_PAGE = 30


@dataclass(frozen=True)
class Row:
    """A task's attempts by model. It has no brief if all of them are damaged."""

    task: str
    brief: Brief | None
    cells: dict[str, Cell]


@dataclass(frozen=True)
class Grid:
    """One page of the grid, after filtering.

    `shown` counts the attempts that pass the filters. Tasks are split into `pages`, and models into `groups`.
    """

    models: list[str]
    rows: list[Row]
    shown: int
    page: int
    pages: int
    group: int
    groups: int
    filters: dict[str, str]

    @classmethod
    def of(cls, listing: Listing, show: str, category: str, model: str, page: int, group: int) -> Self:
        """Filter the attempts, and take one page. `show` is a filter's name or a failure's code."""
        by_task, models, shown = listing.by_task, listing.models, len(listing.cells)
        if (show, category, model) != ("all", "", ""):
            by_task = {
                task: kept for task, cells in by_task.items() if (kept := _filtered(cells, show, category, model))
            }
            models = sorted({cell.model for cells in by_task.values() for cell in cells})
            shown = sum(map(len, by_task.values()))
        tasks_on_a_page = CELLS_ON_A_PAGE // max(1, min(len(models), MODELS_ON_A_PAGE))
        models, group, groups = _part(models, group, MODELS_ON_A_PAGE)
        tasks, page, pages = _part(list(by_task), page, tasks_on_a_page)
        rows = [Row(task, _brief(listing.by_task[task]), {c.model: c for c in by_task[task]}) for task in tasks]
        filters = {name: label for name, (label, _) in FILTERS.items()}
        filters |= {DAMAGED: "Damaged"} if listing.damaged else {}
        filters |= {code: f"Failed: {code}" for code in listing.codes}
        return cls(models, rows, shown, page, pages, group, groups, filters)


def _filtered(cells: tuple[Cell, ...], show: str, category: str, model: str) -> tuple[Cell, ...]:
    kept = [cell for cell in cells if cell.model == model] if model else cells
    kept = [cell for cell in kept if cell.category == category] if category else kept
    return tuple([cell for cell in kept if show in cell.tags])


def _part(names: list[str], number: int, size: int) -> tuple[list[str], int, int]:
    """The names in one part of a list, that part's number, and the number of parts."""
    parts = max(1, math.ceil(len(names) / size))
    number = min(number, parts)
    return names[(number - 1) * size : number * size], number, parts


def _brief(cells: tuple[Cell, ...]) -> Brief | None:
    return next((cell.stored.record.brief for cell in cells if cell.stored), None)
