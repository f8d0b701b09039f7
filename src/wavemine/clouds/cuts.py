"""Round numbers at which to cut each column, so that a region reads well and counts exactly."""

import numpy as np

from wavemine.clouds.domain import LEVELS, Domain, weighted_values
from wavemine.clouds.views import SEGMENTS, TRIPLES, Views
from wavemine.core.arrays import Floats
from wavemine.core.columns import Column
from wavemine.core.rows import Rows

STEP = LEVELS // SEGMENTS[1]  # levels between two cuts
CALENDAR = (86400.0, 3600.0, 60.0, 1.0)  # a day, an hour, a minute and a second


def box_views(views: Views, sample: Rows) -> Views:
    """The axis-parallel views, as plain boxes between round numbers."""
    fitted = Domain.fit(sample, views.domain.columns)
    cuts = [
        _cuts(column, edges, weighted_values(values, sample.weight)[0])
        for column, edges, values in zip(fitted.columns, fitted.edges, sample.points.T, strict=True)
    ]
    edges = np.array(cuts)[:, np.minimum(np.arange(LEVELS - 1) // STEP, SEGMENTS[1] - 2)]
    domain = Domain(fitted.columns, edges, fitted.ranges, fitted.category_codes)
    kept, all_missing = views.family <= TRIPLES, np.ones(len(edges), bool)
    directions, levels = views.directions[:0], views.rotated_levels[:0]
    return Views(
        domain, all_missing, directions, levels, views.axes[kept], views.family[kept], False
    )


def cut_values(domain: Domain, column: int, segments: int) -> Floats:
    """The bounds of a column's segments, from −∞ to ∞."""
    step = LEVELS // segments
    return np.concatenate([[-np.inf], domain.edges[column, step - 1 :: step], [np.inf]])


def _cuts(column: Column, edges: Floats, distinct: Floats) -> Floats:
    near = [edges[at - 1 : at + 2 : 2] for at in range(STEP - 1, LEVELS - 1, STEP)]
    cuts = np.array([_roundest(column, low, high) for low, high in near])
    if (distinct % 1 == 0).all():  # "under 5.5" is "under 6", and of 0 or 10, "under 10"
        above = distinct[np.searchsorted(distinct, cuts).clip(max=len(distinct) - 1)]
        cuts = np.maximum(np.ceil(cuts), above if len(distinct) <= SEGMENTS[1] else -np.inf)
    return np.sort(cuts)


def _roundest(column: Column, low: float, high: float) -> float:
    """The number from `low` to `high` with the fewest digits."""
    middle = low / 2 + high / 2
    if column.kind == "date":
        rounded = [round(middle / unit) * unit for unit in CALENDAR]
        return next((value for value in rounded if low <= value <= high), rounded[-1])
    candidates = [0.0, *(float(f"{middle:.{digits}g}") for digits in range(1, 16))]
    return next((value for value in candidates if low <= value <= high), candidates[-1])
