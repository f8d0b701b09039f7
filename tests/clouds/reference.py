"""Slow, obvious versions of the default method's formulas."""

from functools import reduce

import numpy as np


def codes(domain, points):
    coded = np.full(points.shape, 255)
    for (row, place), value in np.ndenumerate(points):
        if np.isfinite(value) and domain.columns[place].kind == "category":
            coded[row, place] = domain.category_codes[place][int(value)]
        elif np.isfinite(value):
            coded[row, place] = np.sum(domain.edges[place] <= value)
    return coded


def counts(views, points, weights=None):
    """Sum, over the points, the outer product of the hat functions of each view's axes."""
    coded = codes(views.domain, points)
    filled = np.column_stack([np.where(coded == 255, 32, coded), np.ones(len(coded), int)])
    axes = np.hstack([coded, np.clip(filled @ views.directions.T // 4096, 0, 255)])
    weights = np.ones(len(points)) if weights is None else weights
    cells = []
    for view in views.axes:
        view = view[view >= 0]
        hats = [_hats(views, axis, len(view), axes[:, axis]) for axis in view]
        corners = (reduce(np.multiply.outer, point) for point in zip(*hats, strict=True))
        cells.append(sum(w * c for w, c in zip(weights, corners, strict=True)).ravel())
    return np.concatenate(cells)


def _hats(views, axis, order, coded):
    fine, places = views._scale(axis, order)
    nodes = np.arange(np.ceil(places[-1]) + 1)
    return np.maximum(1 - np.abs(places[fine[coded]][:, None] - nodes), 0)


def shares(space, points):
    return 0.9 * counts(space.views, points) / len(points) + 0.1 * space.pooled


def divergence(space, first, second):
    terms = 4 * (np.sqrt(shares(space, first)) - np.sqrt(shares(space, second))) ** 2
    return space.views.per_cell(space.weights) @ terms


def symmetric_kl(space, first, second):
    p, q = shares(space, first), shares(space, second)
    return space.views.per_cell(space.weights) @ ((p - q) * np.log(p / q))
