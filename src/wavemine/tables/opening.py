"""From files or a frame to a `Table`."""

from typing import Any

import numpy as np
import polars as pl

from wavemine.core.census import Census
from wavemine.core.columns import Column, Columns
from wavemine.core.errors import InputError
from wavemine.core.rows import MemorySource, Rows
from wavemine.tables.frames import is_frame, to_polars
from wavemine.tables.options import DEFAULT_OPTIONS, NO_ROLES, ReadOptions, Roles
from wavemine.tables.paths import expand_paths, format_of
from wavemine.tables.table import Table


def open_table(
    source: Any,
    roles: Roles = NO_ROLES,
    *,
    like: Columns | None = None,
    options: ReadOptions = DEFAULT_OPTIONS,
) -> Table:
    if is_frame(source):
        frame = to_polars(source)
    else:
        text = dict.fromkeys(roles.by, pl.String)
        frame = pl.concat(
            [
                pl.read_parquet(p)
                if format_of(p) == "parquet"
                else pl.read_csv(
                    p, schema_overrides=text, infer_schema_length=None, null_values=["NA"]
                )
                for p in expand_paths(source)
            ]
        )
    names = (
        [c.name for c in like]
        if like
        else roles.columns or [n for n in frame.columns if n not in roles.reserved]
    )
    for name in (*roles.reserved, *names):
        if name not in frame.columns:
            raise InputError(f"There is no column {name!r}. The columns are {frame.columns}.")
    columns = like or tuple(_column(frame[name]) for name in names)
    census = cloud = classes = target = None
    if roles.by:
        frame = frame.drop_nulls(roles.by)
        firsts = [pl.col(roles.label).drop_nulls().first()] if roles.label else []
        groups = (
            frame.group_by(roles.by, maintain_order=True)
            .agg(pl.len().alias("#n"), *firsts)
            .with_row_index("#")
        )
        cloud = (
            frame.select(roles.by)
            .join(groups, on=roles.by, how="left", maintain_order="left")["#"]
            .to_numpy()
            .astype(np.int32)
        )
        ids = (
            groups[roles.by[0]].to_numpy()
            if len(roles.by) == 1
            else np.fromiter(groups.select(roles.by).rows(), object)
        )
        labels = None
        if roles.label:
            labels = np.array(groups[roles.label].to_list())
        census = Census(roles.by, ids, groups["#n"].to_numpy().astype(np.int64), labels)
    if roles.target:
        kind = _column(frame[roles.target])
        classes, target = kind.categories or None, _values(frame[roles.target], kind)
    weight, exposure = (
        frame[n].cast(pl.Float64).to_numpy() if n else None for n in (roles.weight, roles.exposure)
    )
    points = np.array([_values(frame[c.name], c) for c in columns]).T
    return Table(
        Rows(points, weight, cloud, target, exposure), columns, roles, census, classes, (), frame
    )


def frame_source(frame: Any, like: Columns | None = None) -> MemorySource:
    return open_table(frame, like=like)


def _column(values: pl.Series) -> Column:
    if values.dtype.is_numeric():
        return Column(values.name)
    if values.dtype.is_temporal():
        return Column(values.name, "date")
    return Column(
        values.name, "category", tuple(values.cast(pl.String).drop_nulls().unique().sort())
    )


def _values(values: pl.Series, column: Column) -> Any:
    if column.kind == "date":
        values = values.dt.epoch("ms") / 1e3
    if column.kind == "category":
        values = values.cast(pl.String).cast(pl.Enum(column.categories), strict=False).to_physical()
    return values.cast(pl.Float64).to_numpy()
