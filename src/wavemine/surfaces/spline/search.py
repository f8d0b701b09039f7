"""Choosing a grid's resolution, the shape of its cells and its penalty, from coarse to fine."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wavemine.core.arrays import Floats
from wavemine.core.parallel import thread_map
from wavemine.surfaces.basis import Equations, Fit, equations_of
from wavemine.surfaces.spline.basis import SplineBasis
from wavemine.surfaces.spline.smoothing import PLATE, SMOOTH, TAUT, Smoothing, is_direct, tuned

FIRST_CELLS = 2**6
ALWAYS_CELLS = 2**12  # tried even where coarser grids gained nothing: it costs milliseconds
SHAPING_CELLS = 2**12  # up to here, the cells' shape and the kind of penalty are still open
MAX_CELLS = 2**19  # beyond this, local levels are cheaper
CELLS_PER_ROW = 4  # more cannot be told apart, even along survey lines
CROWDED = 0.15  # a fit that uses this share of its nodes' freedom needs more of them
CLEAR_GAIN = 6.0  # in −2 log likelihood, which a finer grid or another shape must make


@dataclass(frozen=True)
class _Trial:
    basis: SplineBasis
    sums: Equations
    fit: Smoothing

    def beats(self, coarser: "_Trial") -> bool:
        uses_more = self.fit.used > 1.2 * coarser.fit.used
        return uses_more and not self.fit.cost > coarser.fit.cost - CLEAR_GAIN

    @property
    def is_crowded(self) -> bool:
        return self.fit.used > CROWDED * np.count_nonzero(self.sums.gram[:, 0])


def search_splines(
    columns: tuple[int, ...], unit: Floats, target: Floats, weight: Floats, least_noise: float
) -> Fit:
    def attempt(basis: SplineBasis) -> _Trial:
        sums = equations_of(basis, unit, target, weight)
        fit = tuned(sums, basis.shape, basis.kind, basis.alpha, least_noise)
        return _Trial(replace(basis, alpha=fit.alpha), sums, fit)

    most = min(MAX_CELLS, max(CELLS_PER_ROW * len(target), FIRST_CELLS))
    cells, aspect, kind, alpha = FIRST_CELLS, 1.0, PLATE, 0.1
    best = None
    while True:
        shaped = partial(SplineBasis.of, columns, cells)
        trial = attempt(shaped(aspect, kind, alpha))
        unresolved = best is None or best.is_crowded or trial.beats(best)
        if unresolved and (cells <= SHAPING_CELLS or len(columns) == 1):
            others = [replace(trial.basis, kind=k) for k in (TAUT, PLATE, SMOOTH) if k != kind]
            trial = min(trial, *thread_map(attempt, others), key=lambda t: t.fit.cost)
            kind, step = trial.basis.kind, 2.0 if cells < SHAPING_CELLS else np.sqrt(2)
            while len(columns) == 2:
                aspects = [aspect * step, aspect / step]
                near = list(
                    thread_map(attempt, [shaped(a, kind, trial.fit.alpha) for a in aspects])
                )
                side = int(near[1].fit.cost < near[0].fit.cost)
                if not near[side].fit.cost < trial.fit.cost - CLEAR_GAIN:
                    break
                trial, aspect = near[side], aspects[side]
        if VERBOSE:
            print(trial.basis, trial.fit.used, trial.fit.cost, unresolved)
        if (
            best is None
            or (best.is_crowded and not trial.fit.cost > best.fit.cost)
            or trial.beats(best)
        ):
            best = trial
        if cells >= most or (
            cells >= ALWAYS_CELLS
            and not (
                best is trial
                and (trial.is_crowded or is_direct(trial.basis.resized(4 * cells).shape))
            )
        ):
            break
        cells, alpha = most if 8 * cells >= most else 4 * cells, trial.fit.alpha
        # A fine grid cannot have the smooth penalty, and without it gains only on dense data.
        if (
            shaped(aspect, kind, alpha).kind
            != SplineBasis.of(columns, cells, aspect, kind, alpha).kind
            and len(target) < 4 * cells
        ):
            break
    return Fit(best.basis, best.fit.coefficients, best.sums)


def with_room(basis: SplineBasis, growth: float) -> SplineBasis:
    """The grid for `growth` times the rows from which `basis` was chosen."""
    cells = min(basis.cells * np.sqrt(growth), MAX_CELLS)
    finer = basis.resized(cells)
    return finer if growth > 2 and finer.kind == basis.kind else basis


VERBOSE = False
