"""Exact nearest neighbours, through two lower bounds on the divergence.

The distance along any orthonormal axes is at most the whole distance. A scan along a few principal
axes rules out most clouds, more axes rule out most of the rest, and only the survivors have their
views rebuilt from their points.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wavemine.clouds.embedding import Projection, fit_projection
from wavemine.clouds.nearest import at_most, pair_distances, smallest
from wavemine.clouds.space import BLOCK_CELLS, Space, squared_norms
from wavemine.clouds.tally import Tally
from wavemine.core import progress
from wavemine.core.archive import require, require_array, stored
from wavemine.core.arrays import Floats, Ints
from wavemine.core.parallel import slices, thread_map

SCANNED_AXES = 64
AXES = 256  # a kilobyte a cloud
GUESSES = 6  # times the neighbours wanted: ranked on all axes, to find a first k-th distance
SLACK = 2e-5  # times the squared norms: covers float32's rounding, so no neighbour is lost
BLOCK_PRODUCTS = 2**24  # of queries and clouds at once
BLOCK_QUERIES = 64  # enough for the scan to run at the speed of arithmetic, not of memory


@stored("cloud_index")
@dataclass(frozen=True)
class Index:
    projection: Projection
    tally: Tally
    leading: Floats  # (clouds, scanned axes)
    trailing: Floats  # (clouds, the other axes)

    def __post_init__(self) -> None:
        require_array(self.leading, np.float32, len(self.tally), SCANNED_AXES)
        others = len(self.projection.centre) - SCANNED_AXES
        require_array(self.trailing, np.float32, len(self.tally), others)
        require(self.tally.views.n_cells == self.space.views.n_cells, "views differ")

    @staticmethod
    def fit(space: Space, tally: Tally, seed: int) -> "Index":
        projection = fit_projection(space, tally, AXES, seed)
        return Index(projection, tally, *_places(projection, tally))

    @property
    def space(self) -> Space:
        return self.projection.space

    def extended(self, tally: Tally) -> "Index":
        leading, trailing = _places(self.projection, tally)
        return Index(
            self.projection,
            self.tally.extended(tally),
            np.concatenate([self.leading, leading]),
            np.concatenate([self.trailing, trailing]),
        )

    def neighbours(self, queries: Tally, members: Ints, count: int) -> tuple[Floats, Ints]:
        """The divergences and places of each query's nearest clouds. Ties go to the earlier."""
        step = int(np.clip(BLOCK_PRODUCTS // len(self.tally), 1, BLOCK_QUERIES))
        blocks = slices(len(members), step)
        with progress.task("Searching", len(blocks)) as advance:

            def search(block: slice) -> tuple[Floats, Ints]:
                advance(1)
                return self._search(self.space.vectors(queries, members[block]), count)

            divergences, places = zip(*thread_map(search, blocks), strict=True)
        return np.vstack(divergences), np.vstack(places)

    @cached_property
    def _norms(self) -> Floats:
        return squared_norms(self.leading) * np.float32(1 - SLACK)

    def _search(self, vectors: Floats, count: int) -> tuple[Floats, Ints]:
        leading, trailing = map(np.ascontiguousarray, _split(self.projection.project(vectors)))
        products, own = (-2 * leading) @ self.leading.T, squared_norms(leading)
        queries = np.arange(len(vectors))

        def bounds(query: Ints, cloud: Ints) -> Floats:
            scanned = products[query, cloud] + self._norms[cloud] + own[query]
            return scanned + pair_distances(trailing, query, self.trailing, cloud)

        guesses = smallest(products, self._norms, GUESSES * count)
        ranks = bounds(queries.repeat(guesses.shape[1]), guesses.ravel()).reshape(guesses.shape)
        first = np.take_along_axis(guesses, ranks.argsort(axis=1)[:, :count], axis=1)
        known = self._exact(vectors, queries.repeat(count), first.ravel())
        limit = known.reshape(-1, count).max(axis=1)
        limit += SLACK * (limit + squared_norms(vectors) + (self.projection.centre**2).sum())

        products[queries[:, None], first] = np.inf  # these are known
        limits = (limit - own).astype(np.float32)
        passed = [
            at_most(row, self._norms, most) for row, most in zip(products, limits, strict=True)
        ]
        query, cloud = queries.repeat([len(some) for some in passed]), np.concatenate(passed)
        survives = bounds(query, cloud) <= limit[query]
        query, cloud = query[survives], cloud[survives]

        exact = np.concatenate([known, self._exact(vectors, query, cloud)])
        query, cloud = np.append(queries.repeat(count), query), np.append(first, cloud)
        order = np.lexsort((cloud, exact, query))
        best = order[np.searchsorted(query[order], queries)[:, None] + np.arange(count)]
        return exact[best], cloud[best]

    def _exact(self, vectors: Floats, query: Ints, cloud: Ints) -> Floats:
        """The divergence of each pair, rebuilding each cloud once."""
        order = np.argsort(cloud)
        exact = np.empty(len(cloud))
        for block in slices(len(order), max(BLOCK_CELLS // 8 // vectors.shape[1], 1)):
            pairs = order[block]
            members, which = np.unique(cloud[pairs], return_inverse=True)
            rebuilt = self.space.vectors(self.tally, members)
            exact[pairs] = pair_distances(vectors, query[pairs], rebuilt, which)
        return exact


def _split(places: Floats) -> tuple[Floats, Floats]:
    return places[:, :SCANNED_AXES], places[:, SCANNED_AXES:]


def _places(projection: Projection, tally: Tally) -> tuple[Floats, Floats]:
    leading = np.empty((len(tally), SCANNED_AXES), np.float32)
    trailing = np.empty((len(tally), len(projection.centre) - SCANNED_AXES), np.float32)

    def place(vectors: Floats, members: Ints) -> None:
        leading[members], trailing[members] = _split(projection.project(vectors))

    list(projection.space.map_vectors(place, tally, "Indexing clouds"))
    return leading, trailing
