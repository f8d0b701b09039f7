"""How much of a surface's variation each column and each pair accounts for, and along what curve.

The surface is projected, over rows of the data, on sums of curves, and what is left on pairs. So it
is never asked about combinations of correlated columns that do not occur.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse

from wavemine.core.arrays import Floats, Ints
from wavemine.core.blas import one_blas_thread
from wavemine.core.columns import Column, Columns
from wavemine.surfaces.surface import Surface

CURVE_KNOTS, PAIR_KNOTS = 33, 9  # the background rows can fix about this many values
CURVE_VALUES = 600  # over all curves: wide tables get fewer knots for each
PAIRED_COLUMNS = 16  # only pairs among this many of the strongest columns are tried
LEAST_PAIR_SHARE = 0.001
RIDGE = 0.01  # of one row's weight: shares an effect evenly between columns that repeat


@dataclass(frozen=True)
class Effect:
    """`values` has an axis for each of `columns`, along which `at` gives that column's values.

    Values are in the target's units, or in log rate or log odds, and average to zero. In `at`, a
    category is its code, a date is in seconds, and a last NaN stands for missing. A pair's values
    are what it adds to its two curves, and NaN where there is no data.
    """

    columns: Columns
    share: float
    at: tuple[Floats, ...]
    values: Floats

    @property
    def name(self) -> str:
        return " × ".join(column.name for column in self.columns)


@dataclass(frozen=True, repr=False)
class Effects:
    """Largest first. `effects["a"]` is a column's, and `effects["a", "b"]` a pair's."""

    main: tuple[Effect, ...]
    pairs: tuple[Effect, ...]
    remainder: float  # the share of finer detail, and of three or more columns together

    @property
    def shares(self) -> dict[str, float]:
        ranked = sorted(self.main + self.pairs, key=lambda effect: -effect.share)
        return {effect.name: effect.share for effect in ranked}

    def __getitem__(self, names: str | tuple[str, ...]) -> Effect:
        wanted = {names} if isinstance(names, str) else set(names)
        for effect in self.main + self.pairs:
            if wanted == {column.name for column in effect.columns}:
                return effect
        raise KeyError(names)

    def __repr__(self) -> str:
        shares = self.shares | {"(the rest)": self.remainder}
        return "\n".join(f"{share:6.1%}  {name}" for name, share in shares.items())


@dataclass(frozen=True)
class _Hats:
    """Each row as a blend of two neighbouring knots of one column."""

    knots: Floats
    places: Ints  # (2, n)
    blend: Floats  # (2, n)

    @classmethod
    def over(cls, values: Floats, column: Column, most: int) -> "_Hats":
        missing = np.isnan(values)
        knots, counts = np.unique(values[~missing], return_counts=True)
        if column.kind == "category":
            knots = np.sort(knots[np.argsort(-counts, kind="stable")[: 2 * most]])
        elif len(knots) > most:
            steps = np.linspace(0, 1, most)
            knots = np.unique(np.quantile(values[~missing], steps, method="nearest"))
        position = np.full(len(values), float(len(knots)))
        if len(knots):
            position[~missing] = np.interp(values[~missing], knots, np.arange(len(knots)))
        listed = missing | np.isin(values, knots) | (column.kind != "category")
        knots = np.r_[knots, np.nan] if missing.any() else knots
        below = position.astype(np.int64)
        places = np.array([below, np.minimum(below + 1, len(knots) - 1)])
        return cls(knots, places, np.array([1 + below - position, position - below]) * listed)

    def design(self, other: "_Hats | None" = None) -> sparse.csr_array:
        places, blend, size = self.places, self.blend, len(self.knots)
        if other is not None:
            places = places[:, None] * len(other.knots) + other.places
            blend, size = blend[:, None] * other.blend, size * len(other.knots)
        rows = np.broadcast_to(np.arange(places.shape[-1]), places.shape)
        entries = (blend.ravel(), (rows.ravel(), places.ravel()))
        return sparse.csr_array(entries, shape=(places.shape[-1], size))


@one_blas_thread()
def effects_of(surface: Surface) -> Effects:
    shape, columns = surface.shape, surface.shape.domain.columns
    points = shape.domain.points(surface.background)
    f = shape.loss.bounded(shape.f(surface.background))
    f = (f - f.mean()) * (shape.loss.scale if shape.loss.is_quadratic else 1)
    used = shape.columns if f.var() > 0 else ()
    most = int(np.clip(min(CURVE_VALUES, len(f) / 3) // max(len(used), 1), 3, CURVE_KNOTS))
    hats = [_Hats.over(x, column, most) for x, column in zip(points.T, columns, strict=True)]
    curves, left = _curves({place: hats[place].design() for place in used}, f)
    explained = 1 - left.var() / f.var() if used else 0.0
    total = sum(variance for _, variance in curves.values()) or 1.0
    main = {}
    for place, column in enumerate(columns):
        values, variance = curves.get(place, (np.zeros(len(hats[place].knots)), 0.0))
        main[place] = Effect((column,), explained * variance / total, (hats[place].knots,), values)

    paired = sorted(sorted(used, key=lambda place: -main[place].share)[:PAIRED_COLUMNS])
    knots = most if len(paired) == 2 else min(most, PAIR_KNOTS)
    coarse = {place: _Hats.over(points[:, place], columns[place], knots) for place in paired}
    designs = {(a, b): coarse[a].design(coarse[b]) for a, b in combinations(paired, 2)}
    pairs = []
    for a, b in sorted(designs, key=lambda pair: -_projected(designs[pair], left)[1]):
        values, gain = _projected(designs[a, b], left)
        gain = left.var() if len(used) == 2 else gain  # nothing else is left for it to be
        if gain > LEAST_PAIR_SHARE * f.var():
            left = left - designs[a, b] @ values
            values[designs[a, b].sum(axis=0) == 0] = np.nan
            at = (coarse[a].knots, coarse[b].knots)
            sheet = values.reshape(len(at[0]), len(at[1]))
            pairs.append(Effect((columns[a], columns[b]), float(gain / f.var()), at, sheet))
    remainder = max(1 - explained - sum(pair.share for pair in pairs), 0.0) if used else 0.0
    return Effects(_ranked(list(main.values())), _ranked(pairs), float(remainder))


def _curves(
    designs: dict[int, sparse.csr_array], f: Floats
) -> tuple[dict[int, tuple[Floats, float]], Floats]:
    """Each column's curve and its variance, fitted together, and what they leave of `f`."""
    if not designs:
        return {}, f
    values = _projected(sparse.hstack(list(designs.values()), format="csr"), f)[0]
    ends = np.cumsum([design.shape[1] for design in designs.values()])
    curves = {}
    for (place, design), curve in zip(designs.items(), np.split(values, ends[:-1]), strict=True):
        part = design @ curve
        curves[place], f = (curve - part.mean(), float(part.var())), f - part
    return curves, f


def _projected(design: sparse.csr_array, target: Floats) -> tuple[Floats, float]:
    """The least-squares values, and the variance that they explain beyond what chance would."""
    gram = (design.T @ design).toarray()
    values = np.linalg.solve(gram + RIDGE * np.eye(len(gram)), design.T @ target)
    free = max(len(target) - np.count_nonzero(gram.diagonal()), 1)
    return values, float(target.var() - np.sum((target - design @ values) ** 2) / free)


def _ranked(effects: list[Effect]) -> tuple[Effect, ...]:
    return tuple(sorted(effects, key=lambda effect: -effect.share))
