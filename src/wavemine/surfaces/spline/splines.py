"""Kernels over rows: each touches 3 × 3 quadratic B-splines.

The Gram matrix is held as 13 numbers a node: entry 5·da + db pairs node (i, j) with (i+da, j+db).
"""

import numpy as np

from wavemine.core.arrays import Floats
from wavemine.core.kernel import lean_kernel

HALF_STENCIL = 13


@lean_kernel
def _locate(u: float, cells: int) -> tuple[int, tuple[float, float, float]]:
    """The first node that u touches, and the values of its three splines."""
    position = u * cells if u > 0.0 else 0.0  # also keeps a NaN from becoming an index
    cell = min(int(position), cells - 1)
    t = position - cell
    return cell, (0.5 * (1 - t) ** 2, 0.5 + t * (1 - t), 0.5 * t * t)


@lean_kernel
def evaluate(x: Floats, y: Floats, nx: int, ny: int, coefficients: Floats, out: Floats) -> None:
    for row in range(len(x)):
        i, along = _locate(x[row], nx - 2)
        j, across = _locate(y[row], ny - 2)
        total = 0.0
        for a in range(3):
            for b in range(3):
                total += along[a] * across[b] * coefficients[np.uint64((i + a) * ny + j + b)]
        out[row] = total


@lean_kernel
def accumulate(
    x: Floats,
    y: Floats,
    nx: int,
    ny: int,
    target: Floats,
    weight: Floats,
    gram: Floats,
    moments: Floats,
) -> None:
    for row in range(len(x)):
        i, (u0, u1, u2) = _locate(x[row], nx - 2)
        j, (v0, v1, v2) = _locate(y[row], ny - 2)
        along, across = (u0, u1, u2, 0.0, 0.0), (0.0, 0.0, v0, v1, v2, 0.0, 0.0)
        for a in range(3):
            for b in range(3):
                node = np.uint64((i + a) * ny + j + b)
                own = weight[row] * along[a] * across[b + 2]
                moments[node] += own * target[row]
                for db in range(3):
                    gram[node, db] += own * along[a] * across[b + 2 + db]
                for da in range(1, 3 - a):
                    for db in range(5):
                        gram[node, 5 * da + db - 2] += own * along[a + da] * across[b + db]
