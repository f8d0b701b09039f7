"""Fitting a surface to a source of any size.

The domain, basis and detail are learned on a sample. Then every row is reduced to normal equations
by one map-and-merge, whether the rows are in memory, in files or on a cluster.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from wavemine.core import progress
from wavemine.core.arrays import Floats
from wavemine.core.blas import one_blas_thread
from wavemine.core.errors import InputError, LimitError
from wavemine.core.parallel import MAX_SHARES, map_and_merge, slices
from wavemine.core.rows import Rows, Source
from wavemine.surfaces.basis import Basis, Equations, no_equations
from wavemine.surfaces.domain import Domain
from wavemine.surfaces.findings import HeldOut, held_out_of
from wavemine.surfaces.intervals import Calibration, extra_variance
from wavemine.surfaces.learning import NEWTON_STEPS, learn
from wavemine.surfaces.losses import Loss, Poisson
from wavemine.surfaces.sample import Sample, shuffled
from wavemine.surfaces.spline.basis import SplineBasis
from wavemine.surfaces.spline.search import ALWAYS_CELLS, with_room
from wavemine.surfaces.surface import BLOCK_ROWS, Shape, Surface, unplaced

MAX_COLUMNS = 500
PILOT_ROWS = 2**16  # are enough to learn a smooth shape, however many rows there are
WHOLE_ROWS = 2**19  # up to here, a pilot saves too little
SAMPLE_ROWS = 2**20  # for a rough shape: as many as fit in a few hundred megabytes
SAMPLE_VALUES = 2**23  # the same bound, for wide tables
BACKGROUND_ROWS = 4096
SHARED_VALUES = 2**25  # of Gram matrices, over all shares: larger ones cost more to merge
SETTLED = 0.01  # a change of f at which reweighting over all rows stops


@one_blas_thread()
def fit_surface(
    source: Source, kind: type[Loss], seed: int, growth: float = 1.0
) -> tuple[Surface, HeldOut]:
    """`growth` is how many times more rows than `source` has are expected in the end."""
    if len(source.columns) > MAX_COLUMNS:
        raise LimitError(
            f"The data has {len(source.columns):,} columns, and a surface takes up to "
            f"{MAX_COLUMNS}. Choose the columns to use."
        )
    most = min(SAMPLE_ROWS, SAMPLE_VALUES // len(source.columns))
    sizes = (
        [most] if source.n_rows <= min(WHOLE_ROWS, most) else sorted({min(PILOT_ROWS, most), most})
    )
    for size in sizes:
        with progress.task("Choosing the surface's shape"):
            rows = _labelled_sample(source, size, seed)
            domain = Domain.around(rows.points, source.columns)
            sample = _in_domain(domain, kind, rows)
            sample = shuffled(sample, seed)
            if len(sample) < 2:
                raise InputError("A surface needs at least two different rows, not 1 sample.")
            weight_unit = float(sample.weight.mean())
            sample = replace(sample, weight=sample.weight / weight_unit)
            lesson = learn(domain, kind.around(sample), sample, seed)
        basis = lesson.shape.basis
        is_fine = isinstance(basis, SplineBasis) and basis.cells > 2 * ALWAYS_CELLS
        if not (is_fine or lesson.shape.detail.levels):
            break
    if isinstance(basis, SplineBasis):
        basis = with_room(basis, growth * max(source.n_rows / size, 1))
    shape, sums = _solved(
        lesson.shape, basis, source, weight_unit, None, sample.unit[:, :BACKGROUND_ROWS]
    )
    held, mean = lesson.held, shape.loss.mean(lesson.f)
    calibration = Calibration.of((held.target - mean) / lesson.scale, held.weight)
    extra = (
        extra_variance(held.target, mean * held.exposure, held.weight) if kind is Poisson else 0.0
    )
    background = sample.unit[:, :BACKGROUND_ROWS].copy()
    surface = Surface(shape, sums, weight_unit, lesson.spread, calibration, extra, background)
    return surface, held_out_of(lesson, extra)


@one_blas_thread()
def add_rows(surface: Surface, source: Source) -> Surface:
    """The surface with the same basis and detail, fitted to its earlier rows and these."""
    shape = surface.shape
    shape, sums = _solved(
        shape, shape.basis, source, surface.weight_unit, surface.sums, surface.background
    )
    return replace(surface, shape=shape, sums=sums)


def _solved(
    shape: Shape,
    basis: Basis,
    source: Source,
    weight_unit: float,
    earlier: Equations | None,
    watched: Floats,
) -> tuple[Shape, Equations]:
    """Solve for `basis`, reweighting from `shape` until the fit at the `watched` rows settles."""
    shares = int(np.clip(SHARED_VALUES // np.prod(basis.gram_shape), 4, MAX_SHARES))
    for _ in range(NEWTON_STEPS):
        summarise = partial(_summarise, shape, basis, weight_unit)
        sums = map_and_merge(source, summarise, Equations.absorb, "Fitting", shares)
        if earlier is not None:
            sums.absorb(earlier)
        tuned, coefficients = basis.solve(sums, shape.loss.least_noise)
        before, shape = shape, replace(shape, basis=tuned, coefficients=coefficients)
        if shape.loss.is_quadratic:
            break
        change = shape.loss.bounded(shape.f(watched)) - shape.loss.bounded(before.f(watched))
        if np.abs(change).mean() < SETTLED:
            break
    return shape, sums


@one_blas_thread()
def _summarise(
    shape: Shape, basis: Basis, weight_unit: float, batches: Iterable[Rows]
) -> Equations:
    sums, loss = no_equations(basis), shape.loss
    for batch in batches:
        for block in slices(len(batch), BLOCK_ROWS):
            rows = _in_domain(shape.domain, type(loss), _labelled(batch[block]))
            lacking = unplaced(basis, rows.unit)
            rows = rows[~lacking] if lacking.any() else rows
            detail = shape.detail.values(rows.unit)
            f = (
                detail
                if loss.is_quadratic
                else detail + shape.basis.values(rows.unit, shape.coefficients)
            )
            target, weight = loss.working(f, rows)
            target, weight = target - detail, weight / weight_unit
            basis.accumulate(sums, rows.unit, target, weight)
            sums.squares += float((weight * target) @ target)
            sums.count += float(rows.weight.sum()) / weight_unit
            sums.rows += len(rows)
    return sums


def _labelled_sample(source: Source, size: int, seed: int) -> Rows:
    rows = _labelled(source.sample(size, seed))
    if len(rows) < size // 2 < source.n_rows // 2:  # most rows await a prediction
        wider = min(size * size // max(len(rows), 1), 4 * SAMPLE_VALUES // len(source.columns))
        rows = _labelled(source.sample(wider, seed))
    if len(rows) == 0:
        raise InputError("No row has both a target and a weight above zero. Fill in some.")
    return rows


def _labelled(rows: Rows) -> Rows:
    kept = Sample.telling(rows)
    return rows if kept.all() else rows[kept]


def _in_domain(domain: Domain, kind: type[Loss], rows: Rows) -> Sample:
    sample = Sample.of(domain, rows)
    kind.check(sample)
    return sample
