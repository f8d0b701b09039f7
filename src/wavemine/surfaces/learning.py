"""Learning a surface's shape from a sample: the engine, its basis, the detail and the errors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from wavemine.core.arrays import Floats, Ints
from wavemine.surfaces.axes import Axes
from wavemine.surfaces.basis import Fit, equations_of, fitted
from wavemine.surfaces.detail.levels import Detail
from wavemine.surfaces.detail.search import add_detail
from wavemine.surfaces.domain import Domain
from wavemine.surfaces.intervals import Spread
from wavemine.surfaces.losses import Loss
from wavemine.surfaces.sample import Sample, varying_columns
from wavemine.surfaces.sparse.search import search_terms
from wavemine.surfaces.spline.search import search_splines
from wavemine.surfaces.surface import Shape

FEW_ROWS = 600  # below this, one held-out share is too small, and folds take its place
FOLDS = 5
HELD_SHARE = 1 / 8
MOST_HELD = 30_000  # rows measure an error to within a percent
CONTEST_ROWS = 20_000  # up to here, both engines are tried on one or two columns
MOST_MISSING = 0.02  # of the rows may lack a coordinate, and be left out, on a grid
LEAST_BULK = 0.05  # a column whose middle half fills less of its range would waste a grid
NEWTON_STEPS = 8
SETTLED = 1e-3  # a relative gain in deviance at which reweighting stops

# From unit coordinates, a working target, its weights and the least noise, to a fit.
Engine = Callable[[Floats, Floats, Floats, float], Fit]


@dataclass(frozen=True)
class Lesson:
    """A shape, and how it fared on rows that it had not seen."""

    shape: Shape
    spread: Spread
    held: Sample
    f: Floats  # on the held-out rows
    scale: Floats  # of their errors, up to a factor


def learn(domain: Domain, loss: Loss, rows: Sample, seed: int) -> Lesson:
    columns = varying_columns(rows.unit)
    axes = Axes.learn(rows.unit, domain.is_category)
    engines: list[Engine] = [partial(search_terms, axes, columns, domain.is_category)]
    used = np.array([axes.even_axis(column) for column in columns.tolist()], dtype=np.int64)
    if _suits_a_grid(domain, rows, columns):
        rows = rows[~np.isnan(rows.unit[columns]).any(axis=0)]
        grid = partial(search_splines, tuple(columns.tolist()))
        engines = [grid, *engines] if len(rows) <= CONTEST_ROWS else [grid]
    if len(rows) < FEW_ROWS:
        return _by_folds(domain, loss, rows, engines, Detail(axes, used))

    n_train = len(rows) - min(int(HELD_SHARE * len(rows)), MOST_HELD)
    train, held = rows[:n_train], rows[n_train:]
    fits = [_fit(engine, loss, train) for engine in engines]
    fit = min(fits, key=lambda fit: loss.deviance(fit.values(held.unit), held))
    broad = loss.bounded(fit.values(rows.unit))
    detail = Detail(axes, used if fit.basis.takes_missing else 3 * columns)
    detail, f = add_detail(detail, domain.is_category[columns], loss, rows, n_train, broad, seed)
    leverage = fit.basis.leverage(fit.sums)(held.unit)
    residuals = train.target - loss.mean(f[:n_train] if POST else broad[:n_train])
    errors = held.target - loss.mean(f[n_train:])
    spread = Spread.learn(fit.basis, train, residuals, held, errors)
    shape = Shape(domain, loss, fit.basis, fit.coefficients, detail)
    return Lesson(shape, spread, held, f[n_train:], spread.at(held.unit, leverage))


def _by_folds(
    domain: Domain, loss: Loss, rows: Sample, engines: list[Engine], no_detail: Detail
) -> Lesson:
    def crossed(engine: Engine) -> tuple[Engine, Floats, Floats]:
        f, leverage = np.zeros((2, len(rows)))
        for fold in range(min(FOLDS, len(rows))):
            held = np.arange(len(rows)) % FOLDS == fold
            fit = _fit(engine, loss, rows[~held])
            f[held] = fit.values(rows[held].unit)
            leverage[held] = fit.basis.leverage(fit.sums)(rows[held].unit)
        return engine, f, leverage

    engine, f, leverage = min(
        map(crossed, engines), key=lambda trial: loss.deviance(trial[1], rows)
    )
    fit = _fit(engine, loss, rows)
    residuals = rows.target - loss.mean(fit.values(rows.unit))
    spread = Spread.learn(fit.basis, rows, residuals, rows, rows.target - loss.mean(f))
    shape = Shape(domain, loss, fit.basis, fit.coefficients, no_detail)
    return Lesson(shape, spread, rows, f, spread.at(rows.unit, leverage))


def _fit(engine: Engine, loss: Loss, rows: Sample) -> Fit:
    fit = engine(rows.unit, *loss.working(loss.start(rows), rows), loss.least_noise)
    if loss.is_quadratic:
        return fit
    # The first basis suits the target; the second suits its logarithm or log odds.
    f = _reweighted(fit, loss, rows).values(rows.unit)
    return _reweighted(engine(rows.unit, *loss.working(f, rows), loss.least_noise), loss, rows)


def _reweighted(fit: Fit, loss: Loss, rows: Sample) -> Fit:
    before = np.inf
    for _ in range(NEWTON_STEPS):
        f = fit.values(rows.unit)
        deviance = loss.deviance(f, rows)
        if abs(before - deviance) < SETTLED * deviance:
            break
        sums = equations_of(fit.basis, rows.unit, *loss.working(f, rows))
        fit, before = fitted(fit.basis, sums, loss.least_noise), deviance
    return fit


def _suits_a_grid(domain: Domain, rows: Sample, columns: Ints) -> bool:
    if len(columns) not in (1, 2) or domain.is_category[columns].any():
        return False
    some = rows.unit[columns, :CONTEST_ROWS]
    if np.isnan(some).any(axis=0).mean() > MOST_MISSING:
        return False
    return bool(np.ptp(np.nanquantile(some, [0.25, 0.75], axis=1), axis=0).min() > LEAST_BULK)


POST = False
