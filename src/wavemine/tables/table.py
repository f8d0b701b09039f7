"""An opened table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from wavemine.core.arrays import Array
from wavemine.core.census import Census
from wavemine.core.rows import MemorySource, Rows
from wavemine.tables.options import Roles


@dataclass(frozen=True)
class Table(MemorySource):
    roles: Roles
    census: Census | None
    classes: tuple[str, ...] | None
    notes: tuple[str, ...]
    frame: pl.DataFrame

    def annotated(self, function: Callable[[Rows], dict[str, Array]]) -> Iterator[pl.DataFrame]:
        yield self.frame.with_columns(pl.Series(k, v) for k, v in function(self.rows).items())
