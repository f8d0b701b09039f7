"""The rows, and the compact regions, that a smooth surface does not explain."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product

import numpy as np

from wavemine.core.arrays import Floats, Ints, Mask
from wavemine.core.blas import one_blas_thread
from wavemine.core.columns import Columns
from wavemine.core.parallel import map_parts, thread_map
from wavemine.core.rows import Rows, Source
from wavemine.surfaces.basis import Task
from wavemine.surfaces.effects import effects_of
from wavemine.surfaces.losses import Poisson
from wavemine.surfaces.sample import Sample
from wavemine.surfaces.surface import Surface, unplaced

FALSE_ALARM = 0.01  # the chance that clean, Gaussian data show any row or region at all
REGION_ROWS = 2**18  # are searched for regions
REGION_COLUMNS = 6  # regions are sought in pairs of the strongest columns
CELL_ROWS = 16  # the finest cells hold about this many rows
FEWEST_CELLS = 6  # along a column: anything wider is not compact
MAX_REGIONS = 20
LEAST_NOISE = 1e-3  # of the target's spread: on exact data, smaller errors are the fit's own
DIGITS = 7  # of a place, for people: a metre in map coordinates


@dataclass(frozen=True)
class Region:
    """A box in which the target is steadily above or below the surface's broad trend."""

    columns: Columns
    low: Floats
    high: Floats
    n_rows: int  # among those searched
    excess: float  # the mean of the target less the trend
    score: float  # in standard deviations

    def __str__(self) -> str:
        sides = zip(self.columns, self.low, self.high, strict=True)
        return ", ".join(
            f"{c.name} {c.format(a, DIGITS)} to {c.format(b, DIGITS)}" for c, a, b in sides
        )


@dataclass(frozen=True)
class Events:
    """The strongest come first. The arrays have an entry for each unexplained row."""

    rows: Ints  # positions in the input
    points: Floats
    observed: Floats
    predicted: Floats
    scores: Floats  # signed, in standard deviations
    regions: tuple[Region, ...]


@one_blas_thread()
def find_events(surface: Surface, source: Source) -> Events:
    strange = partial(_strange_rows, surface, _threshold(source.n_rows))
    found, start = [], 0
    for size, rows, *rest in map_parts(source, strange, "Looking for events"):
        found.append((rows + start, *rest))
        start += size
    rows, points, observed, predicted, scores = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(-np.abs(scores), kind="stable")
    regions = _regions(surface, source.sample(REGION_ROWS, 0))
    return Events(*(a[order] for a in (rows, points, observed, predicted, scores)), regions)


def _threshold(tests: int) -> float:
    from scipy.special import ndtri

    return float(-ndtri(FALSE_ALARM / 2 / max(tests, 1)))


def _strange_rows(
    surface: Surface, threshold: float, batch: Rows
) -> tuple[int, Ints, Floats, Floats, Floats, Floats]:
    shape, loss = surface.shape, surface.shape.loss
    kept = Sample.telling(batch)
    rows = Sample.of(shape.domain, batch[kept])
    f = shape.f(rows.unit)
    expected = loss.mean(f) * rows.exposure
    scores = (rows.target - expected) / _noise(surface, rows, f)
    if not loss.is_quadratic:  # small counts are far from Gaussian, but their deviance is not
        deviances = (
            loss.deviances(f, rows) * loss.scale / (1 + surface.extra_variance * rows.target)
        )
        scores = np.sign(scores) * np.sqrt(np.abs(deviances))
    odd = (np.abs(scores) > threshold) & ~unplaced(shape.basis, rows.unit)
    places = np.flatnonzero(kept)[odd]
    return len(batch), places, batch.points[places], rows.target[odd], expected[odd], scores[odd]


def _noise(surface: Surface, rows: Sample, f: Floats) -> Floats:
    """The standard deviation of each row's target."""
    loss = surface.shape.loss
    mean = loss.mean(f) * rows.exposure
    if isinstance(loss, Poisson):
        return np.sqrt(mean * (1 + surface.extra_variance * mean))
    if not loss.is_quadratic:
        return np.sqrt(mean * (1 - mean))
    typical = surface.calibration.multiple(0.9) / 1.645
    return np.maximum(typical * surface.scale(rows.unit), LEAST_NOISE * loss.scale)


def _regions(surface: Surface, batch: Rows) -> tuple[Region, ...]:
    shape, domain, loss = surface.shape, surface.shape.domain, surface.shape.loss
    rows = Sample.of(domain, batch[Sample.telling(batch)])
    rows = rows[~unplaced(shape.basis, rows.unit)]
    if len(rows) < 2 * CELL_ROWS:
        return ()
    rows = replace(rows, weight=rows.weight / rows.weight.mean())
    f = shape.f(rows.unit)
    noise = _noise(surface, rows, f)
    # A flexible surface follows a region that it was fitted on, so a stiff one is asked too.
    trend = Task(rows.unit, *loss.working(f, rows), loss.least_noise).fit(shape.basis.coarser())
    excesses = [rows.target - loss.mean(g) * rows.exposure for g in (f, trend.values(rows.unit))]

    ranked = [domain.columns.index(effect.columns[0]) for effect in effects_of(surface).main]
    numbers = sorted([c for c in ranked if not domain.is_category[c]][:REGION_COLUMNS])
    views = [*combinations(numbers, min(len(numbers), 2))] if numbers else []
    views += [tuple(numbers)] * (len(numbers) == 3)
    scans = list(product(views, excesses))
    threshold = _threshold(len(scans) * len(rows) // 2)

    def scan(job: tuple[tuple[int, ...], Floats]) -> list[tuple[Region, Mask]]:
        view, excess = list(job[0]), job[1]
        found = []
        for score, inside in _hot_cells(rows.unit[view], excess / noise, threshold):
            points = domain.points(rows.unit[:, inside])[:, view]
            box = (tuple(domain.columns[c] for c in view), points.min(axis=0), points.max(axis=0))
            found.append((Region(*box, len(points), float(excess[inside].mean()), score), inside))
        return found

    candidates = [found for scanned in thread_map(scan, scans) for found in scanned]
    regions, taken = [], np.zeros(len(rows), dtype=bool)
    for region, inside in sorted(candidates, key=lambda found: -abs(found[0].score)):
        if not any(_touch(region, other) for other in regions) and taken[inside].mean() < 0.05:
            regions.append(region)
            taken |= inside
    return tuple(regions[:MAX_REGIONS])


def _hot_cells(unit: Floats, scores: Floats, threshold: float) -> list[tuple[float, Mask]]:
    """The cells, of shifted grids of every size, whose rows lean far to one side."""
    complete = ~np.isnan(unit).any(axis=0)
    unit, scores = np.nan_to_num(unit), scores * complete
    finest = max((len(scores) / CELL_ROWS) ** (1 / len(unit)), FEWEST_CELLS)
    hot = []
    for cells in np.geomspace(FEWEST_CELLS, finest, int(np.log2(finest / FEWEST_CELLS)) + 2):
        for shift in product((0.0, 0.5), repeat=len(unit)):
            corners = (unit * cells + np.array(shift)[:, None]).astype(np.int64)
            cell = np.ravel_multi_index(tuple(corners), (int(cells) + 2,) * len(unit))
            counts = np.bincount(cell, complete)
            # Scaled by their own squares, a few wild rows cannot make a region.
            lean = np.bincount(cell, scores)
            lean /= np.sqrt(np.maximum(counts, np.bincount(cell, scores**2)) + 1)
            # Where the trend misses everywhere, a region must stand out from the other cells.
            usual = np.sqrt(
                counts
                @ np.minimum(lean**2, (2 * np.median(np.abs(lean[counts > 0])) / 0.675) ** 2)
                / max(counts.sum(), 1)
            )
            lean /= max(usual, 1.0)
            best = np.argsort(-np.abs(lean))[:MAX_REGIONS]
            hot += [(float(lean[c]), cell, c) for c in best if abs(lean[c]) > threshold]
    hot = sorted(hot, key=lambda found: -abs(found[0]))[: 10 * MAX_REGIONS]
    return [(score, (cell == c) & complete) for score, cell, c in hot]


def _touch(first: Region, second: Region) -> bool:
    """Whether two boxes are close enough to be one event and the dip that it leaves around it."""
    if first.columns != second.columns:
        return False
    reach = (first.high - first.low + second.high - second.low) / 2
    return bool(((first.low - reach < second.high) & (second.low - reach < first.high)).all())
