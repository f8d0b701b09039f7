"""Scanning for the clouds that could be near a query.

The distance along any orthonormal axes is at most the whole distance. Every cloud is measured along
a few leading axes, and only those still in the running along each further batch.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wavemine.core.archive import require, require_array, stored
from wavemine.core.arrays import Array, Floats, Ints
from wavemine.core.kernel import lean_kernel
from wavemine.core.parallel import slices

LEADING = 16  # the compiler stops vectorising at twice as many
BATCH = 64  # axes of one byte each: a cache line
BLOCK = 512  # clouds that stay in the cache while all queries visit them
SLAB = 32 * BLOCK  # clouds for one call of the kernel, which bounds what it can find


class Candidates(NamedTuple):
    query: Ints
    cloud: Ints
    bound: Floats


@stored("cloud_bounds")
@dataclass(frozen=True)
class Bounds:
    """The clouds' places: the leading axes in full, and the others rounded to a byte."""

    leading: Floats  # (LEADING, clouds)
    trailing: Array  # (clouds, axes): multiples of `steps`
    steps: Floats
    rounding: Floats  # (clouds,): how far that moved each cloud

    def __post_init__(self) -> None:
        require_array(self.steps, np.float32, None)
        require_array(self.rounding, np.float32, None)
        require_array(self.leading, np.float32, LEADING, len(self.rounding))
        require_array(self.trailing, np.int8, len(self.rounding), len(self.steps))
        require(len(self.steps) % BATCH == 0, "the axes are not in whole batches")

    @staticmethod
    def empty(n_clouds: int, steps: Floats) -> "Bounds":
        leading, rounding = np.zeros((LEADING, n_clouds), "f4"), np.zeros(n_clouds, "f4")
        return Bounds(leading, np.zeros((n_clouds, len(steps)), np.int8), steps, rounding)

    def enter(self, members: Ints, places: Floats) -> None:
        trailing = places[:, LEADING:]
        rounded = np.rint(trailing / self.steps).clip(-127, 127)
        self.leading[:, members], self.trailing[members] = places[:, :LEADING].T, rounded
        self.rounding[members] = np.linalg.norm(trailing - rounded * self.steps, axis=1)

    def extended(self, other: "Bounds") -> "Bounds":
        trailing = np.vstack([self.trailing, other.trailing])
        rounding = np.append(self.rounding, other.rounding)
        return Bounds(np.hstack([self.leading, other.leading]), trailing, self.steps, rounding)

    def scan(self, places: Floats, count: int, margin: Floats) -> tuple[Candidates, Floats]:
        """All clouds whose bound is within `margin` of the `count`-th least, and that limit."""
        least = np.full((len(places), count), np.inf, np.float32)
        room = len(places) * min(SLAB, len(self.rounding))
        found = Candidates(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, "f4"))
        scratch, kept = (np.empty((3, BLOCK), np.float32), np.empty(BLOCK, np.uint32)), []
        clouds = (self.leading, self.trailing, self.steps, self.rounding)
        for slab in slices(len(self.rounding), SLAB):
            n = _scan(*clouds, slab.start, slab.stop, places, margin, least, *scratch, *found)
            kept.append([array[:n].copy() for array in found])
        query, cloud, bound = map(np.concatenate, zip(*kept, strict=True))
        limit = least[:, -1] + margin
        close = bound <= limit[query]
        return Candidates(query[close], cloud[close], bound[close]), limit


@lean_kernel
def _scan(
    leading: Floats,
    trailing: Array,
    steps: Floats,
    rounding: Floats,
    start: int,
    stop: int,
    places: Floats,
    margin: Floats,
    least: Floats,
    scratch: Floats,
    running: Array,
    found_query: Ints,
    found_cloud: Ints,
    found_bound: Floats,
) -> int:
    lead, tail, room = scratch[0], scratch[1], scratch[2]
    n_found = 0
    for first in range(start, stop, BLOCK):
        for query in range(len(places)):
            limit = least[query, -1] + margin[query]
            n = _lead(leading, first, min(BLOCK, stop - first), places[query], limit, lead, running)
            for at in running[:n]:
                tail[at], room[at] = 0, (np.sqrt(limit - lead[at]) + rounding[first + at]) ** 2
            for axis in range(0, len(steps), BATCH):
                own, step = places[query, LEADING + axis :], steps[axis:]
                survivors = 0
                for at in running[:n]:  # without a branch, so that the loads overlap
                    theirs, total = trailing[first + at, axis:], tail[at]
                    for j in range(BATCH):
                        gap = own[j] - step[j] * np.float32(theirs[j])
                        total += gap * gap
                    tail[at], running[survivors] = total, at
                    survivors += total <= room[at]
                n = survivors
            for at in running[:n]:
                bound = lead[at] + max(np.sqrt(tail[at]) - rounding[first + at], 0) ** 2
                found_query[n_found], found_cloud[n_found] = query, first + at
                found_bound[n_found] = bound
                _insert(least[query], found_bound[n_found])
                n_found += 1
    return n_found


@lean_kernel
def _lead(
    leading: Floats, first: int, n: int, place: Floats, limit: float, lead: Floats, running: Array
) -> int:
    """Measure a block along the leading axes, and list the clouds that are within the limit."""
    for at in range(np.uint64(n)):
        total = np.float32(0)
        for axis in range(LEADING):
            gap = leading[axis, np.uint64(first) + at] - place[axis]
            total += gap * gap
        lead[at] = total
    survivors = np.uint64(0)
    for at in range(np.uint64(n)):
        running[survivors] = at
        survivors += np.uint64(lead[at] <= limit)
    return int(np.int64(survivors))


@lean_kernel
def _insert(ordered: Floats, value: float) -> None:
    slot = len(ordered) - 1
    if value < ordered[slot]:
        while slot > 0 and ordered[slot - 1] > value:
            ordered[slot] = ordered[slot - 1]
            slot -= 1
        ordered[slot] = value
