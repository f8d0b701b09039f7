"""What clouds keep of P and P̂ = log P, and the divergences and entropies that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from wavemine.clouds.listed import offsets_of, ranges
from wavemine.core.archive import require, require_array, stored
from wavemine.core.arrays import Floats, Ints
from wavemine.core.blas import one_blas_thread
from wavemine.core.kernel import lean_kernel
from wavemine.core.parallel import slices, thread_map

LANES = 64  # clouds of the second collection that are unpacked at once, side by side
TASK_CLOUDS = 512  # of the first collection: enough to repay the unpacking
ROUNDING = 1e-12  # of two entropies; a divergence below this is zero


@stored("dmine_coefficients")
@dataclass(frozen=True)
class Coefficients:
    """Pairs (wp_i, ŵp_i) at each cloud's positions I_p. Both are zero elsewhere (Eq. 3.8)."""

    width: int  # of the whole array
    offsets: Ints  # where each cloud's pairs start
    positions: Ints  # rising; empty where every cloud keeps every position
    values: Floats  # (2, pairs)

    def __post_init__(self) -> None:
        require_array(self.offsets, np.int64, None)
        require_array(self.positions, np.uint32, None)
        require_array(self.values, np.float64, 2, self.offsets[-1])
        sizes = np.diff(self.offsets)
        require(type(self.width) is int and self.offsets[0] == 0 and (sizes > 0).all(), "bad sizes")
        if self.is_complete:
            require((sizes == self.width).all(), "coefficients are missing")
        else:
            require(len(self.positions) == self.offsets[-1], "positions are missing")
            require(self.positions.max() < self.width, "a position is outside the grid")

    @staticmethod
    def complete(both: Floats) -> "Coefficients":
        """From an array shaped (2, clouds, m)."""
        _, n, m = both.shape
        return Coefficients(m, np.arange(n + 1) * m, np.empty(0, np.uint32), both.reshape(2, -1))

    @staticmethod
    def concatenate(groups: Sequence["Coefficients"]) -> "Coefficients":
        return Coefficients(
            groups[0].width,
            offsets_of(np.concatenate([np.diff(group.offsets) for group in groups])),
            np.concatenate([group.positions for group in groups]),
            np.concatenate([group.values for group in groups], axis=1),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, members: Ints) -> "Coefficients":
        if np.array_equal(members, np.arange(len(self))):
            return self
        sizes = np.diff(self.offsets)[members]
        pairs = ranges(self.offsets[members], sizes)
        positions = self.positions if self.is_complete else self.positions[pairs]
        return Coefficients(self.width, offsets_of(sizes), positions, self.values.take(pairs, 1))

    @property
    def is_complete(self) -> bool:
        return len(self.positions) == 0

    @cached_property
    def entropies(self) -> Floats:
        """H(P) = ½·Σ g_p(i) over I_p (Lemma 3.1, Eq. 3.10), and ½·g_p(i) = −wp_i·ŵp_i."""
        return -np.add.reduceat(self.values[0] * self.values[1], self.offsets[:-1])

    @one_blas_thread()
    def divergences(self, others: "Coefficients") -> Floats:
        """d_SKL = ½·Σ f_pq(i) over I_pq (Theorem 3.1, Eq. 3.8), for every pair.

        Multiplied out, ½·f_pq = wp·ŵp + wq·ŵq − wp·ŵq − wq·ŵp. The first two terms sum to the
        entropies, so a pair costs one sparse product. Truncation can leave a sum below zero,
        which counts as zero.
        """
        result = np.empty((len(self), len(others)))

        def fill(task: tuple[slice, slice]) -> None:
            rows, lanes = task
            entropies = self.entropies[rows, None] + others.entropies[lanes]
            d = -self._cross(rows, *others._unpacked(lanes)) - entropies
            result[task] = np.where(d > ROUNDING * (1 + np.abs(entropies)), d, 0)

        lanes = slices(len(others), TASK_CLOUDS if self.is_complete else LANES)
        list(thread_map(fill, list(product(slices(len(self), TASK_CLOUDS), lanes))))
        return result

    def _unpacked(self, clouds: slice) -> tuple[Ints, Floats]:
        """A row for each position, and a table (2, rows, clouds). Unused positions share row 0."""
        if self.is_complete:
            return self.positions, self.values.reshape(2, -1, self.width)[:, clouds].mT
        offsets = self.offsets[clouds.start : clouds.stop + 1]
        positions = self.positions[offsets[0] : offsets[-1]]
        used = np.zeros(self.width, bool)
        used[positions] = True
        row_of = np.cumsum(used, dtype=np.uint32) * used
        table = np.zeros((2, row_of.max() + 1, len(offsets) - 1))
        lane = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        table[:, row_of[positions], lane] = self.values[:, offsets[0] : offsets[-1]]
        return row_of, table

    def _cross(self, clouds: slice, row_of: Ints, table: Floats) -> Floats:
        """Σ (wp·ŵq + ŵp·wq)."""
        if self.is_complete:
            plain, logs = self.values.reshape(2, -1, self.width)[:, clouds]
            return plain @ table[1] + logs @ table[0]
        sums = np.zeros((clouds.stop - clouds.start, table.shape[2]))
        offsets = self.offsets[clouds.start : clouds.stop + 1]
        _multiply(offsets, self.positions, self.values, row_of, table, sums)
        return sums


@lean_kernel
def _multiply(
    offsets: Ints, positions: Ints, values: Floats, row_of: Ints, table: Floats, sums: Floats
) -> None:
    for cloud in range(len(sums)):
        for pair in range(offsets[cloud], offsets[cloud + 1]):
            row, wp, wp_hat = row_of[positions[pair]], values[0, pair], values[1, pair]
            for lane in range(sums.shape[1]):
                sums[cloud, lane] += wp * table[1, row, lane] + wp_hat * table[0, row, lane]
