"""Choosing a grid's resolution, the shape of its cells and its penalty, from coarse to fine."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wavemine.core.parallel import thread_map
from wavemine.surfaces.basis import Equations, Fit, Task
from wavemine.surfaces.likeness import SIGNIFICANT, Likeness
from wavemine.surfaces.spline.basis import SplineBasis
from wavemine.surfaces.spline.smoothing import PLATE, SMOOTH, TAUT, Smoothing, is_direct, tuned

FIRST_CELLS = 2**6
SHAPING_CELLS = 2**12  # the cells' shape and the penalty are settled here, if the data show them
MAX_CELLS = 2**19  # beyond this, local levels are cheaper
CELLS_PER_ROW = 4  # more cannot be told apart, even along survey lines
CROWDED = 0.15  # a fit that uses this share of its nodes' freedom needs more of them
CLEAR_GAIN = 6.0  # in −2 log likelihood, which another shape of cell must make
BETWEEN = (-2 / 3, -1 / 3, 1 / 3, 2 / 3)  # powers of two by which the final shape is stretched
TESTED_ROWS = 2**16  # are enough to see whether a residual is more than noise


@dataclass(frozen=True)
class _Trial:
    basis: SplineBasis
    sums: Equations
    fit: Smoothing

    @property
    def is_crowded(self) -> bool:
        return bool(self.fit.used > CROWDED * np.count_nonzero(self.sums.gram[:, 0]))


def search_splines(columns: tuple[int, ...], task: Task) -> Fit:
    most = min(MAX_CELLS, CELLS_PER_ROW * len(task))
    best = trial = _reshaped(
        task, _attempt(task, replace(SplineBasis(columns).resized(FIRST_CELLS), alpha=0.1))
    )
    cells = FIRST_CELLS
    while cells < most and (trial.is_crowded or _leaves_a_pattern(task, trial)):
        cells = most if 8 * cells >= most else 4 * cells
        finer, was_crowded = trial.basis.resized(cells), trial.is_crowded
        # A fine grid cannot have the smooth penalty, and without it gains only on dense data.
        if finer.kind != trial.basis.kind and len(task) < 4 * cells:
            break
        trial = _attempt(task, finer)
        if is_direct(finer.shape) and (cells <= SHAPING_CELLS or not was_crowded):
            trial = _reshaped(task, trial)
        if not trial.fit.cost > best.fit.cost + CLEAR_GAIN:
            best = trial
    roomy = best.basis.resized(min(best.basis.cells * np.sqrt(task.growth), MAX_CELLS))
    if roomy.cells > 2 * best.basis.cells and roomy.kind == best.basis.kind:
        best = _attempt(task, roomy)
    return Fit(best.basis, best.fit.coefficients, best.sums)


def _attempt(task: Task, basis: SplineBasis, sums: Equations | None = None) -> _Trial:
    sums = sums or task.equations(basis)
    fit = tuned(sums, basis.shape, basis.kind, basis.alpha, task.least_noise)
    return _Trial(replace(basis, alpha=fit.alpha), sums, fit)


def _reshaped(task: Task, trial: _Trial) -> _Trial:
    """With the likeliest penalty, and then the likeliest ratio of a cell's sides."""
    others = [replace(trial.basis, kind=k) for k in {TAUT, PLATE, SMOOTH} - {trial.basis.kind}]
    kinds = thread_map(partial(_attempt, task, sums=trial.sums), others)
    trial = min(trial, *kinds, key=lambda each: each.fit.cost)
    if len(trial.basis.columns) == 1:
        return trial
    cells = trial.basis.cells

    def stretched(powers: Iterable[float]) -> list[_Trial]:
        near = [trial.basis.resized(cells, 2**power) for power in powers]
        return list(thread_map(partial(_attempt, task), near))

    while True:
        near = stretched((-1, 1))
        better = min(near, key=lambda each: each.fit.cost)
        if not better.fit.cost < trial.fit.cost - CLEAR_GAIN:
            break
        trial = better
    if 2 * cells < SHAPING_CELLS or not trial.is_crowded:
        return trial
    # How cells happen to fall on survey lines roughens the likelihood, so a parabola smooths it.
    costs = [each.fit.cost for each in (trial, *near, *stretched(BETWEEN))]
    curvature, slope, _ = np.polyfit([0, -1, 1, *BETWEEN], costs, 2)
    return stretched([np.clip(-slope / (2 * curvature), -1, 1)])[0] if curvature > 0 else trial


def _leaves_a_pattern(task: Task, trial: _Trial) -> bool:
    """Whether neighbours' residuals are alike, in cells finer than the grid's."""
    some, basis = task[:TESTED_ROWS], trial.basis
    residual = some.target - basis.values(some.unit, trial.fit.coefficients)
    likeness = Likeness(some.unit[list(basis.columns)], residual, some.weight)
    own = [int(np.log2(nodes - 2)) for nodes in basis.shape[: len(basis.columns)]]
    return any(
        likeness(tuple(level + finer for level in own)) > SIGNIFICANT for finer in range(1, 7)
    )
