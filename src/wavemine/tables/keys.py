"""Numbering the distinct rows of some columns, at a few nanoseconds a row.

Rows are told apart by a 64-bit hash. Among a million ids, two share one with a chance of 3e-8.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from wavemine.core.arrays import Array, Ints
from wavemine.core.kernel import kernel, kernel_input

UNKNOWN = -2  # the number of a row that a `Numbering` has not seen
FIRST_SLOTS = 2**15  # fits the cache, and holds thousands of ids with few collisions
_MIX = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it loses nothing


@dataclass(frozen=True)
class Numbering:
    """Distinct rows, numbered in order of first appearance."""

    codes: Ints  # each row's number
    firsts: Ints  # each number's first row
    counts: Ints
    slots: Array  # a hash table of pairs: a hash, and one more than its number

    @staticmethod
    def of(columns: Iterable[pl.Series]) -> "Numbering":
        keys = _hashed(columns)
        codes, size = np.empty(len(keys), np.int32), FIRST_SLOTS
        while True:
            slots = np.zeros((size, 2), np.int64)
            firsts, counts = np.zeros((2, min(size // 2, len(keys))), np.int64)
            count = _number(keys, slots, codes, firsts, counts)
            if count >= 0:
                return Numbering(codes, firsts[:count], counts[:count], slots)
            size *= 4

    def look_up(self, columns: Iterable[pl.Series], values: Ints) -> Ints:
        """`values[number]` for each row of other columns of the same types, or UNKNOWN."""
        keys = _hashed(columns)
        found = np.empty(len(keys), np.int32)
        _look_up(keys, self.slots, kernel_input(values, np.int32), found)
        return found


def _hashed(columns: Iterable[pl.Series]) -> Array:
    keys, *others = (_comparable(column).hash().to_numpy() for column in columns)
    for other in others:
        keys = keys * _MIX
        keys += other
    return kernel_input(keys.view(np.int64), np.int64)


def _comparable(column: pl.Series) -> pl.Series:
    """The codes behind categoricals differ from process to process."""
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum, pl.Null) else column


@kernel
def _number(keys: Array, slots: Array, codes: Array, firsts: Array, counts: Array) -> int:
    """The count of distinct keys, or -1 if `firsts` is too short for them."""
    last, count = len(slots) - 1, 0
    for row in range(len(keys)):
        key = keys[row]
        slot = (key >> 32) & last
        while slots[slot, 0] != key and slots[slot, 1] != 0:
            slot = (slot + 1) & last
        if slots[slot, 1] == 0:
            if count == len(firsts):
                return -1
            firsts[count] = row
            count += 1
            slots[slot, 0] = key
            slots[slot, 1] = count
        codes[row] = slots[slot, 1] - 1
        counts[slots[slot, 1] - 1] += 1
    return count


@kernel
def _look_up(keys: Array, slots: Array, values: Array, found: Array) -> None:
    last = len(slots) - 1
    for row in range(len(keys)):
        key = keys[row]
        slot = (key >> 32) & last
        while slots[slot, 0] != key and slots[slot, 1] != 0:
            slot = (slot + 1) & last
        found[row] = values[slots[slot, 1] - 1] if slots[slot, 1] != 0 else UNKNOWN
