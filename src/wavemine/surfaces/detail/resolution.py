"""Finding how finely to cut each axis so that a residual is alike within cells.

The score of a cutting is how much of the residual the mean of each row's cell-mates explains.
"""

import numpy as np

from wavemine.core.kernel import lean_kernel
from wavemine.surfaces.detail.lattice import STRIDES

MAX_LEVEL = 16
SIGNIFICANT = 40.0
PRIOR_ROWS = 1.0
MAX_AXES = 10
STARTS = 3
SWEEPS = 4

Levels = tuple[int, ...]


class Scorer:
    def __init__(self, coordinates, residual, weight, top):
        self.top = top
        self.coordinates = coordinates.astype(np.float32)
        self.weight = (weight / weight.mean()).astype(np.float32)
        self.residual = residual.astype(np.float32)
        self.table = np.empty((2 << len(residual).bit_length(), 2), np.float32)
        self.scores = {}
        self.slots = np.empty(len(residual), np.uint32)

    def __call__(self, levels):
        if levels not in self.scores:
            cells = np.array([2.0**level if level else 0 for level in levels], np.float32)
            self.table[:] = 0
            strides = (
                np.resize(STRIDES, len(cells))
                + 2 * (np.arange(len(cells), dtype=np.uint32) // 16) * 40503
            )
            self.scores[levels] = _score(
                self.coordinates,
                cells,
                strides,
                self.residual,
                self.weight,
                self.table,
                self.slots,
                PRIOR_ROWS,
            )
        return self.scores[levels]

    def climb(self, levels):
        for _ in range(SWEEPS):
            start = levels
            for axis in range(len(levels)):
                moves = {0, levels[axis] - 1, levels[axis] + 1, levels[axis] + 2}
                near = [
                    (*levels[:axis], move, *levels[axis + 1 :])
                    for move in moves
                    if 0 <= move <= self.top[axis]
                ]
                levels = max(
                    [levels, *(n for n in near if 0 < np.count_nonzero(n) <= MAX_AXES)], key=self
                )
            if levels == start:
                break
        return levels


def promising_levels(coordinates, residual, weight):
    d, n = coordinates.shape
    top = [min(MAX_LEVEL, int(np.log2(len(np.unique(u[:8192])))) + 3) for u in coordinates]
    score = Scorer(coordinates, residual, weight, top)
    even = [tuple(min(l, t) for t in top) for l in range(1, int(np.log2(n) * 2 / max(d, 2)) + 2)]
    alone = [
        max([tuple(min(l, top[a]) * (a == b) for b in range(d)) for l in (4, 8, 12)], key=score)
        for a in range(d)
    ]
    starts = [max(even, key=score), *sorted(alone, key=score, reverse=True)[: STARTS - 1]]
    found = {score.climb(s) for s in starts if score(s) > SIGNIFICANT / 4}
    found = sorted((f for f in found if score(f) > SIGNIFICANT), key=score, reverse=True)
    return found, score


@lean_kernel
def _score(coordinates, cells, strides, residual, weight, table, slots, prior):
    for row in range(len(slots)):
        slots[row] = 0
    for axis in range(len(cells)):
        if cells[axis] > 0:
            u, scale, stride = coordinates[axis], cells[axis], strides[axis]
            for row in range(len(slots)):
                slots[row] += np.uint32(np.int32(u[row] * scale)) * stride
    mask = np.uint64(len(table) - 1)
    for row in range(len(slots)):
        slot = (np.uint64(slots[row]) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) & mask
        slots[row] = slot
        table[slot, 0] += weight[row] * residual[row]
        table[slot, 1] += weight[row]
    agreement = size = total = 0.0
    for row in range(len(slots)):
        w, r = weight[row], residual[row]
        mates = (table[slots[row], 0] - w * r) / (table[slots[row], 1] - w + np.float32(prior))
        agreement += w * r * mates
        size += w * mates * mates
        total += w * r * r
    return agreement * abs(agreement) / (size * total + 1e-300) * len(slots)
