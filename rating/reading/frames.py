"""Votes that are already in memory: data frames, columns and rows."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from paragone_base import InputError
from rating.reading.layouts import REQUIRED, require_header
from rating.reading.tables import Table, encode


def read_columns(frame: Any, name: str) -> Table:
    """Read votes from a pandas or Polars frame, or from a mapping of headings to cells."""
    labels = list(frame if isinstance(frame, Mapping) else frame.columns)
    header = require_header(list(map(str, labels)), name)
    columns = {}
    for field, place in header.places.items():
        cells = frame[labels[place]]
        if isinstance(cells, str) or not hasattr(cells, "__iter__"):
            raise InputError(f"{name}, column {labels[place]}: expected a list of cells, one for each vote.")
        columns[field] = encode(cells.to_list() if hasattr(cells, "to_list") else cells)
    rows = len(columns["model_a"].codes)
    for field, column in columns.items():
        if len(column.codes) != rows:
            raise InputError(
                f"{name}, column {header.heading(field)}: it has {len(column.codes)} cells for {rows} votes."
            )
    return Table(name, header, rows, columns)


def read_records(records: Sequence[Any], name: str) -> Table:
    """Read votes from a sequence of mappings, one for each vote. `name` stands for the source in errors."""
    for number, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            raise InputError(f"{name}, row {number}: a vote must be an object with model_a, model_b and winner.")
    labels = list(dict.fromkeys(chain.from_iterable(records))) if records else list(REQUIRED)
    header = require_header(list(map(str, labels)), name)
    columns = {
        field: encode([record.get(labels[place]) for record in records]) for field, place in header.places.items()
    }
    return Table(name, header, len(records), columns)
