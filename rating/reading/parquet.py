"""Reads votes from Parquet files."""

from pathlib import Path

from paragone_base import InputError
from rating.reading.layouts import require_header
from rating.reading.scanning import Scan, ScanFailed, connection, file_literal, identifier
from rating.reading.tables import Table


def read_parquet(path: Path) -> Table:
    """Read a Parquet vote file with DuckDB. Raises InputError if it is unreadable or lacks a required column."""
    source = f"read_parquet({file_literal(path)}, hive_partitioning = false, binary_as_string = true)"
    try:
        with connection() as database:
            schema = database.execute(f"DESCRIBE FROM {source}").fetchall()
        header = require_header([column[0] for column in schema], str(path))
        texts = {field: _as_text(*schema[place][:2]) for field, place in header.places.items()}
        return Scan(source, texts).table(str(path), header)
    except ScanFailed as error:
        raise InputError(f"{path} is not a readable Parquet file ({error}). Copy or export it again.") from None


def _as_text(name: str, kind: str) -> str:
    text = f"{identifier(name)}::VARCHAR"
    # pandas stores whole numbers as floats in a column that has gaps.
    return rf"regexp_replace({text}, '^-?nan$|\.0$', '')" if kind in ("FLOAT", "DOUBLE") else text
