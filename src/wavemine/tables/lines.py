"""Rows from a stream, as they arrive."""

import io
from collections.abc import Callable, Iterator
from typing import BinaryIO

import polars as pl

from wavemine.core.columns import Columns
from wavemine.tables.opening import open_table
from wavemine.tables.options import ReadOptions, Roles
from wavemine.tables.table import Table


def read_lines(
    stream: BinaryIO,
    roles: Roles,
    like: Columns | None,
    options: ReadOptions,
    on_problem: Callable[[str], None],
    skip_lines: int = 0,
) -> Iterator[tuple[Table, int]]:
    header = stream.readline()
    for count, line in enumerate(stream, 1):
        if count > skip_lines:
            frame = pl.read_csv(io.BytesIO(header + line), infer_schema=False)
            yield open_table(frame, roles, like=like, options=options), count
