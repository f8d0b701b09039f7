"""Kernel ridge regression on exp(−divergence), tuned by leave-one-out in closed form."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from wavemine.clouds.relevance import relevance
from wavemine.clouds.space import Space, squared_distances
from wavemine.clouds.tally import Tally
from wavemine.core.archive import require_array, stored
from wavemine.core.arrays import Array, Floats, Ints
from wavemine.core.errors import InputError
from wavemine.core.parallel import slices, thread_map

LANDMARKS = 1024  # the kernel's centres; a fixed number keeps time linear in the clouds
TUNING_CLOUDS = 400  # settings chosen on this many suit any larger number
SHARPNESSES = (0.12, 0.5, 2.0)  # the kernel's exponent at the median divergence
RIDGES = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)
PIVOT_TOLERANCE = 1e-5  # float32's rounding: a landmark that adds less repeats the others
HONEST_FOLDS = 5
BLOCK = 2048  # clouds whose kernel rows are held at once
KEPT_CLOUDS = 2**17  # up to here, kernel rows (4 kB each) are kept rather than computed twice


@stored("cloud_ridge")
@dataclass(frozen=True)
class Ridge:
    space: Space  # weighted so that the kernel is exp(−divergence)
    landmarks: Floats
    coefficients: Floats  # (landmarks, targets)
    intercept: Floats

    def __post_init__(self) -> None:
        require_array(self.landmarks, np.float32, None, self.space.views.n_cells)
        require_array(self.intercept, np.float64, None)
        require_array(self.coefficients, np.float64, len(self.landmarks), len(self.intercept))

    def predict(self, tally: Tally, members: Ints | None = None) -> Floats:
        def scores(vectors: Floats, _: Ints) -> Floats:
            return _kernel(vectors, self.landmarks) @ self.coefficients + self.intercept

        return np.vstack(list(self.space.map_vectors(scores, tally, "Predicting", members)))


class _Setting(NamedTuple):
    error: float
    sharpness: float
    ridge: float
    supervised: bool


def fit_regressor(
    space: Space, tally: Tally, members: Ints, labels: Array, weight: Floats, seed: int
) -> tuple[Ridge, Floats]:
    """As `fit_ridge`, for one number a cloud."""
    if labels.dtype.kind not in "biuf" or not np.isfinite(labels).all():
        raise InputError("To predict a number, the labels must be finite numbers. Classify text.")
    if len(labels) < 2:
        raise InputError("Only one cloud has a label. At least two are needed.")
    ridge, held_out = fit_ridge(space, tally, members, labels[:, None].astype(float), weight, seed)
    return ridge, held_out[:, 0]


def fit_ridge(
    space: Space, tally: Tally, members: Ints, targets: Floats, weight: Floats, seed: int
) -> tuple[Ridge, Floats]:
    """The model, and for each member what it predicts without that member's target."""
    weight = weight / weight.mean()
    intercept = weight @ targets / len(weight)
    centred = targets - intercept
    chosen = _landmark_order(targets, weight, seed)
    vectors = space.vectors(tally, members[chosen])
    emphasis = relevance(space.views, vectors, targets[chosen], seed)

    few = chosen[:TUNING_CLOUDS]
    emphases = {False: np.ones(len(space.views))} | ({} if emphasis is None else {True: emphasis})
    distances_under = partial(_relative_distances, space, vectors[:TUNING_CLOUDS])
    distances = dict(zip(emphases, thread_map(distances_under, [*emphases.values()]), strict=True))

    def tune(candidate: tuple[bool, float]) -> _Setting:
        supervised, sharpness = candidate
        kernel = np.exp(-sharpness * distances[supervised][0])
        residuals = _left_out_residuals(kernel, centred[few], weight[few], RIDGES)
        errors = [weight[few] @ (residual**2).sum(axis=1) for residual in residuals]
        return _Setting(min(errors), sharpness, RIDGES[np.argmin(errors)], supervised)

    best = min(thread_map(tune, [(key, value) for key in emphases for value in SHARPNESSES]))
    factor = emphases[best.supervised] * best.sharpness / distances[best.supervised][1]
    tuned = replace(space, weights=space.weights * factor)
    landmarks = vectors * space.views.per_cell(np.sqrt(factor)).astype(np.float32)
    kept, coefficients, residuals = _solve(
        tuned, tally, members, chosen, landmarks, centred, weight, best.ridge
    )
    if best.supervised and len(members) <= TUNING_CLOUDS:
        residuals[few] = _honest_residuals(space, vectors, centred[few], weight[few], best, seed)
    return Ridge(tuned, landmarks[kept], coefficients, intercept), targets - residuals


def _landmark_order(targets: Floats, weight: Floats, seed: int) -> Ints:
    """A random choice of clouds that favours rare classes, so that each has landmarks."""
    keys = np.random.default_rng(seed).exponential(size=len(targets))
    if targets.shape[1] > 1:
        keys *= np.sqrt(targets @ targets.sum(axis=0))
    keys[weight == 0] = np.inf
    return np.argsort(keys)[: max(LANDMARKS, 2 * targets.shape[1])]


def _kernel(first: Floats, second: Floats) -> Floats:
    # Past 60 the kernel is nothing, and denormal numbers would slow the products after it.
    exponent = np.minimum(squared_distances(first, second), 60)
    return np.exp(np.negative(exponent, out=exponent), out=exponent)


def _relative_distances(space: Space, vectors: Floats, emphasis: Floats) -> tuple[Floats, float]:
    """All divergences over a typical one, and that typical one."""
    scaled = vectors * space.views.per_cell(np.sqrt(emphasis)).astype(np.float32)
    distances = squared_distances(scaled, scaled)
    typical = max(float(np.median(distances)), 0.1 * float(distances.mean()), 1e-9)
    return np.minimum(distances / typical, 15), typical


def _left_out_residuals(
    kernel: Floats, targets: Floats, weight: Floats, ridges: tuple[float, ...]
) -> list[Floats]:
    """For each ridge, the error of each target when the others alone are fitted."""
    root = np.sqrt(np.maximum(weight, 1e-6), dtype=np.float32)[:, None]
    values, axes = np.linalg.eigh(kernel * root * root.T)
    along, squares = axes.T @ (targets * root), axes**2
    inverses = [1 / (np.maximum(values, 0) + ridge)[:, None] for ridge in ridges]
    return [axes @ (along * inverse) / (squares @ inverse) / root for inverse in inverses]


def _honest_residuals(
    space: Space, vectors: Floats, targets: Floats, weight: Floats, setting: _Setting, seed: int
) -> Floats:
    """Among few clouds, one label sways the views' weights; so those must leave it out too."""
    fold = np.arange(len(targets)) % HONEST_FOLDS

    def residuals(held: int) -> Floats:
        emphasis = relevance(space.views, vectors[fold != held], targets[fold != held], seed)
        emphasis = np.ones(len(space.views)) if emphasis is None else emphasis
        kernel = np.exp(-setting.sharpness * _relative_distances(space, vectors, emphasis)[0])
        return _left_out_residuals(kernel, targets, weight, (setting.ridge,))[0]

    return np.array(list(thread_map(residuals, range(HONEST_FOLDS))))[fold, np.arange(len(fold))]


def _solve(
    space: Space,
    tally: Tally,
    members: Ints,
    chosen: Ints,
    landmarks: Floats,
    targets: Floats,
    weight: Floats,
    ridge: float,
) -> tuple[Ints, Floats, Floats]:
    """Nyström's ridge: the landmarks that it keeps, their coefficients, and left-out errors."""
    halves = thread_map(lambda cut: _kernel(landmarks[cut], landmarks), slices(len(chosen), 256))
    among = np.vstack(list(halves))
    factor, pivots, rank, _ = linalg.lapack.dpstrf(among, tol=PIVOT_TOLERANCE, lower=True)
    kept = pivots[:rank] - 1
    whiten = np.tril(linalg.lapack.dtrtri(factor[:rank, :rank], lower=True)[0]).T
    centres, landmark_of = landmarks[kept], np.full(len(members), -1)
    landmark_of[chosen] = np.arange(len(chosen))
    blocks = slices(len(members), min(BLOCK, max(len(members) // 4, 256)))
    remembered: dict[int, Floats] = {}

    def features(block: slice) -> Floats:
        if block.start in remembered:
            return remembered.pop(block.start).astype(float)
        known = landmark_of[block] >= 0
        rows = np.empty((len(known), rank))
        rows[known] = among[landmark_of[block][known]][:, kept]
        rows[~known] = _kernel(space.vectors(tally, members[block][~known]), centres)
        whitened = (rows @ whiten).astype(np.float32)
        if len(members) <= KEPT_CLOUDS:
            remembered[block.start] = whitened
        return whitened.astype(float)

    def normal_equations(block: slice) -> tuple[Floats, Floats]:
        root = np.sqrt(weight[block])[:, None]
        rows = features(block) * root
        return rows.T @ rows, rows.T @ (targets[block] * root)

    gram, moments = ridge * np.eye(rank), np.zeros((rank, targets.shape[1]))
    for block_gram, block_moments in thread_map(normal_equations, blocks):
        gram += block_gram
        moments += block_moments
    inverse_root = linalg.lapack.dtrtri(linalg.cholesky(gram), lower=False)[0]
    solution = inverse_root @ (inverse_root.T @ moments)

    def left_out(block: slice) -> Floats:
        rows = features(block)
        leverage = weight[block] * ((rows @ inverse_root) ** 2).sum(axis=1)
        return (targets[block] - rows @ solution) / np.maximum(1 - leverage, 1e-9)[:, None]

    return kept, whiten @ solution, np.vstack(list(thread_map(left_out, blocks)))
