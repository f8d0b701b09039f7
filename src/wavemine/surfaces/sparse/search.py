"""Growing a sparse basis, in rounds.

A candidate is a stem (a term in use, whole or less one factor) times an open factor. One matrix
product scores them all against the residual. The best are shortlisted, and from those, terms are
taken one at a time by their exact gain in marginal likelihood, given all that came before.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np

from wavemine.core.arrays import Floats, Ints, Mask
from wavemine.core.parallel import slices, thread_map
from wavemine.surfaces.axes import MISSING, PLAIN, Axes
from wavemine.surfaces.basis import Equations, Fit
from wavemine.surfaces.sparse.basis import SparseBasis
from wavemine.surfaces.sparse.factors import Factor, factor_values, products
from wavemine.surfaces.sparse.prior import FREE, Posterior, factor_traits, posterior, retuned

MAX_TERMS = 1200
SEARCH_ROWS = 2**15
BUMP_COST = 1.0
DEG_COST = 0.3
OPEN_T = 25
WORK = 1e10
MAX_ORDER = 6
MAX_ROUNDS = 30
MAX_STEMS = 300
MAX_CATEGORIES = 256
LEAST_GAIN = 2.5
ROUND_GAIN = 0.02
SHORTLIST = 100
SHORT_GROW = 1.0
TAKE = 0.5
PRUNE = 1.0
BLOCK_ROWS = 2048
SIMPLE = 1.0
DTYPE = np.float32
JITTER = 1e-6
VERBOSE = False
OPEN_LEVELS = (1, 2)

Term = tuple[int, ...]


def first_factors(axes: Axes, unit: Floats, columns: Ints, is_category: Mask) -> list[Factor]:
    """The factors that are open from the start."""
    factors = []
    for column in columns.tolist():
        present = unit[column][~np.isnan(unit[column])]
        plain, even = 3 * column + PLAIN, axes.even_axis(column)
        if len(present) < unit.shape[1]:
            factors.append(Factor(3 * column + MISSING, 0, 1))
        if is_category[column]:
            counts = np.bincount(present.astype(np.int64))
            common = np.argsort(-counts, kind="stable")[: min(MAX_CATEGORIES, (counts > 0).sum())]
            factors += [Factor(plain, 0, code) for code in common.tolist()]
            continue
        factors += [Factor(axis, degree) for axis in {plain, even} for degree in (1, 2)]
        for level in OPEN_LEVELS:
            factors += [Factor(even, -level, place) for place in range(1, 2 << level, 2)]
    return factors


def search_terms(axes, columns, is_category, unit, target, weight, least_noise) -> Fit:
    rows = slice(SEARCH_ROWS)
    factors = first_factors(axes, unit[:, rows], columns, is_category)
    return Search(axes, factors, unit[:, rows], target[rows], weight[rows]).run(least_noise)


class Search:
    def __init__(
        self, axes: Axes, factors: list[Factor], unit: Floats, target: Floats, weight: Floats
    ) -> None:
        self.axes, self.factors = axes, factors
        self.used_axes = np.unique([factor.axis for factor in factors]).astype(np.int64)
        self.coordinates = axes.coordinates(unit, self.used_axes)
        self.root_weight = np.sqrt(weight)
        self.target = self.root_weight * target
        self.terms: list[Term] = [()]
        self.penalty = np.array([FREE])
        self.sums = Equations(
            np.array([[weight.sum()]]), np.array([weight @ target]), weight @ target**2, len(target)
        )
        self.dtype = DTYPE

    def run(self, least_noise: float) -> SparseBasis:
        last = np.inf
        for _ in range(MAX_ROUNDS):
            table = np.array(self.factors, dtype=np.int64).reshape(-1, 3)
            traits = factor_traits(table)
            fit = posterior(self.sums, self.penalty, least_noise, JITTER)
            tuned, trend = retuned(fit, traits[_padded(self.terms)].sum(axis=1))
            stems = self.stems(fit)
            scores, residual = self.scan(stems, fit.coefficients)
            log_prior = (
                trend[0]
                + (traits[_padded(stems)].sum(axis=1) @ trend[1:])[:, None]
                + traits[:-1] @ trend[1:]
            )
            costs = np.r_[
                np.where(
                    table[:, 1] < 0,
                    BUMP_COST * (1 - 0.3 * table[:, 1]),
                    DEG_COST * np.maximum(table[:, 1] - 1, 0),
                ),
                0,
            ]
            most = min(MAX_TERMS, int(np.sqrt(WORK / len(self.target))))
            size = int(max(SHORTLIST, SHORT_GROW * len(self.terms)))
            shortlist = self.shortlist(
                stems,
                scores
                + SIMPLE * log_prior
                - 2 * (costs[_padded(stems)].sum(axis=1)[:, None] + costs[:-1]),
                size,
            )
            if not shortlist:
                break
            penalty = fit.noise / np.exp(
                trend[0] + traits[_padded(shortlist)].sum(axis=1) @ trend[1:]
            )
            before = len(self.terms)
            strong = [
                t
                for t, z in zip(self.terms, fit.coefficients**2 / fit.variances / fit.noise)
                if z > OPEN_T
            ]
            keep = fit.coefficients**2 / fit.variances > PRUNE * fit.noise
            keep[0] = True
            gain = self.extend(
                shortlist,
                penalty,
                fit,
                residual,
                min(int(TAKE * size), most - keep.sum()),
                LEAST_GAIN + costs[_padded(shortlist)].sum(axis=1),
            )
            self.penalty[:before] = tuned
            added = len(self.terms) - before
            self.keep(np.r_[keep, np.ones(added, dtype=bool)])
            if VERBOSE:
                print(
                    before,
                    added,
                    len(self.terms),
                    len(self.factors),
                    "noise %.4g gain %.4f" % (fit.noise**0.5, gain),
                    trend[:4].round(1),
                )
            if max(gain, last) < ROUND_GAIN or not added or len(self.terms) >= most:
                break
            last = gain
            known = set(self.factors)
            for factor in sorted({f for term in strong for f in term}):
                self.factors += [
                    c
                    for c in self.factors[factor].children()
                    if c not in known and not known.add(c)
                ]
        table = np.array(self.factors, dtype=np.int64).reshape(-1, 3)
        fit = posterior(self.sums, self.penalty, least_noise, JITTER)
        return Fit(
            SparseBasis.of(self.axes, table, _padded(self.terms), self.penalty),
            fit.coefficients,
            self.sums,
        )

    def stems(self, fit: Posterior) -> list[Term]:
        worth: dict[Term, float] = {}
        strengths = np.log1p(fit.coefficients**2 / fit.variances / fit.noise)
        for term, strength in zip(self.terms, strengths.tolist(), strict=True):
            for cut in range(len(term) + (len(term) < MAX_ORDER)):
                stem = term[:cut] + term[cut + 1 :]
                worth[stem] = worth.get(stem, 0) + strength
        return sorted(worth, key=worth.__getitem__, reverse=True)[:MAX_STEMS]

    def scan(self, stems: list[Term], coefficients: Floats) -> tuple[Floats, Floats]:
        terms, padded = _padded(self.terms), _padded(stems)
        residual = np.empty(len(self.target))

        def block(rows: slice, values: Floats) -> Floats:
            root = self.root_weight[rows]
            residual[rows] = self.target[rows] - coefficients.astype(self.dtype) @ products(
                values, terms, root
            )
            weighted = products(values, padded, root * residual[rows])
            return np.stack([weighted @ values.T, weighted**2 @ (values**2).T])

        slope, variance = self.summed(block)
        return slope**2 / (variance + 1e-30), residual

    def shortlist(self, stems: list[Term], scores: Floats, size: int) -> list[Term]:
        columns = np.array([factor.axis // 3 for factor in self.factors] + [-1])
        clash = (columns[_padded(stems)][:, :, None] == columns[:-1]).any(axis=1)
        order = np.argsort(np.where(clash, np.inf, -scores), axis=None, kind="stable")[
            : (~clash).sum()
        ]
        found: dict[Term, None] = {}
        in_use = set(self.terms)
        for stem, factor in zip(
            *(a.tolist() for a in np.divmod(order[: 8 * size], len(self.factors)))
        ):
            term = tuple(sorted((*stems[stem], factor)))
            if term not in in_use:
                found[term] = None
                if len(found) == size:
                    break
        return list(found)

    def extend(self, shortlist, penalty, fit, residual, most, costs) -> float:
        old, new = _padded(self.terms), _padded(shortlist)

        def block(rows: slice, values: Floats) -> Floats:
            root, r = self.root_weight[rows], residual[rows].astype(self.dtype)
            design = products(values, new, root)
            return np.column_stack(
                [
                    design @ products(values, old, root).T,
                    design @ design.T,
                    design @ r,
                    design**2 @ r**2,
                ]
            )

        sums = self.summed(block)
        cross, own, slope, scatter = (
            sums[:, : len(old)],
            sums[:, len(old) : -2],
            sums[:, -2],
            sums[:, -1],
        )
        projected = cross @ fit.root.T
        schur = own - projected @ projected.T + np.diag(penalty + JITTER * own.diagonal())
        noise = np.maximum(scatter / (own.diagonal() + 1e-30), 0.5 * fit.noise)
        chosen, explained = _select(schur, slope.copy(), penalty, noise, most, costs)
        self.terms += [shortlist[place] for place in chosen]
        self.penalty = np.r_[self.penalty, penalty[chosen]]
        cross = cross[chosen]
        self.sums.gram = np.block([[self.sums.gram, cross.T], [cross, own[np.ix_(chosen, chosen)]]])
        self.sums.moments = np.r_[self.sums.moments, slope[chosen] + cross @ fit.coefficients]
        return (explained - 2 * costs[chosen] @ noise[chosen]) / (residual @ residual + 1e-100)

    def keep(self, kept: Mask) -> None:
        self.terms = [term for term, keep in zip(self.terms, kept, strict=True) if keep]
        self.penalty = self.penalty[kept]
        self.sums.gram, self.sums.moments = self.sums.gram[kept][:, kept], self.sums.moments[kept]

    def summed(self, function: Callable[[slice, Floats], Floats]) -> Floats:
        table = np.array(self.factors, dtype=np.int64).reshape(-1, 3)
        table[:, 0] = self.used_axes.searchsorted(table[:, 0])

        def block(rows: slice) -> Floats:
            return function(
                rows, factor_values(self.coordinates[:, rows], table, self.dtype)
            ).astype(float)

        return reduce(np.add, thread_map(block, slices(len(self.target), BLOCK_ROWS)))


def _select(schur, slope, penalty, noise, most, costs):
    """Pivoted Cholesky, with the largest gain as each pivot."""
    left = np.maximum(schur.diagonal(), penalty)
    lower = np.empty((max(most, 0), len(slope)))
    chosen, explained = [], 0.0
    for step in range(len(lower)):
        gains = (slope**2 / left / noise - np.log(left / penalty)) / 2 - costs
        gains[chosen] = -np.inf
        best = int(gains.argmax())
        if gains[best] < 0:
            break
        pivot = np.sqrt(left[best])
        lower[step] = (schur[best] - lower[:step, best] @ lower[:step]) / pivot
        explained += (slope[best] / pivot) ** 2
        slope = slope - lower[step] * slope[best] / pivot
        left = np.maximum(left - lower[step] ** 2, penalty)
        chosen.append(best)
    return chosen, explained


def _padded(terms: list[Term]) -> Ints:
    return np.array([term + (-1,) * (MAX_ORDER - len(term)) for term in terms], dtype=np.int64)
