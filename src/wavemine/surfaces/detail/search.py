"""Adding local levels, one small step at a time, while the held-out rows gain."""

from dataclasses import replace

import numpy as np

from wavemine.core.arrays import Floats, Mask
from wavemine.core.parallel import thread_map
from wavemine.surfaces.detail.lattice import Lattice, Level, number_nodes
from wavemine.surfaces.detail.levels import Detail
from wavemine.surfaces.detail.resolution import promising_levels
from wavemine.surfaces.detail.ridge import ridge
from wavemine.surfaces.losses import Loss
from wavemine.surfaces.sample import Sample

CYCLES = 4
OFFSETS = (0, -1, 0, 1)
LAM = 0.3
ETA = 0.4
JIT = 0.5
CYCLE_GAIN = 0.01
SCORED_ROWS = 2**17
RES = 2
VERBOSE = False
MAX_NODES = 4e6
ADAPT = 0.8


def add_detail(
    detail: Detail, is_category: Mask, loss: Loss, rows: Sample, n_train: int, f: Floats, seed: int
) -> tuple[Detail, Floats]:
    """The levels for all rows, and f with those that the first `n_train` rows give."""
    rng = np.random.default_rng(seed)
    coordinates = detail.axes.coordinates(rows.unit, detail.used)
    held = slice(n_train, None)
    is_train = np.arange(len(rows)) < n_train
    trained = whole = f
    error = loss.deviance(f[held], rows[held])
    levels = []
    for cycle in range(CYCLES):
        scored = slice(min(n_train, SCORED_ROWS))
        target, weight = loss.working(trained[scored], rows[scored])
        found, sc = promising_levels(coordinates[:, scored], target - trained[scored], weight)
        before, kept = error, (len(levels), trained, whole)
        for offset in OFFSETS:
            for resolution in found[:RES]:
                lv = np.array(resolution)
                axes = np.flatnonzero(lv)
                cells = 2.0 ** (lv[axes] + offset + JIT * rng.uniform(-1, 1, len(axes)))
                lattice = Lattice(
                    axes, cells * rng.choice([-1, 1], len(axes)), rng.random(len(axes))
                )
                nodes, hats = lattice.corners(coordinates)
                hashes = number_nodes(nodes)

                def step(job):
                    f, counted = job
                    target, weight = loss.working(f, rows)
                    return ridge(
                        nodes, hats, len(hashes), target - f, weight * counted, LAM * weight.mean()
                    )

                (_, change), (heights, whole_change) = thread_map(
                    step, [(trained, is_train), (whole, True)]
                )
                eta = ETA
                after = loss.deviance(trained[held] + eta * change[held], rows[held])
                if ADAPT:
                    far = loss.deviance(trained[held] + ADAPT * change[held], rows[held])
                    if far < after - 0.02 * error:
                        eta, after = 1.0, loss.deviance(trained[held] + change[held], rows[held])
                if VERBOSE:
                    print(
                        cycle,
                        resolution,
                        offset,
                        round(sc(resolution)),
                        len(hashes),
                        eta,
                        round(after / error, 4),
                    )
                if after < error:
                    error, trained, whole = (
                        after,
                        trained + eta * change,
                        whole + eta * whole_change,
                    )
                    levels.append(Level(lattice, hashes, np.float32(eta) * heights))
        if error > before * (1 - CYCLE_GAIN):
            if error > before * (1 - CYCLE_GAIN / 3):
                del levels[kept[0] :]
                trained = kept[1]
            break
    return replace(detail, levels=tuple(levels)), trained
