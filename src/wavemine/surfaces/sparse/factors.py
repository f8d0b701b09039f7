"""The one-column functions of which terms are products, and the kernels that evaluate both.

A factor is (axis, shape, place). On an axis u in [0, 1]:

- shape p > 0 is the Legendre polynomial of degree p in 2u − 1;
- shape −l is a bump 1 − t², of width 2^−l and centred on u = place · 2^−(l+1);
- shape 0 is 1 where u equals place, and 0 elsewhere: a category, or a missing value.
"""

from typing import NamedTuple

import numpy as np

from wavemine.core.arrays import Floats, Ints
from wavemine.core.kernel import lean_kernel

MAX_DEGREE = 12  # higher polynomials swing at the ends, and bumps take over
MAX_LEVEL = 12  # bumps get no narrower than 2^−12 of an axis


class Factor(NamedTuple):
    axis: int
    shape: int
    place: int = 0

    def children(self) -> list["Factor"]:
        """The slightly finer factors that are worth trying once this one is in use."""
        axis, shape, place = self
        if 0 < shape < MAX_DEGREE:
            return [Factor(axis, shape + 1), Factor(axis, min(shape + 2, MAX_DEGREE))]
        if -MAX_LEVEL < shape < 0:
            return [Factor(axis, shape - 1, 2 * place + step) for step in (-1, 0, 1)]
        return []


def factor_values(coordinates: Floats, factors: Ints) -> Floats:
    """A row for each factor, whose axis is here a row number of `coordinates`."""
    out = np.empty((len(factors), coordinates.shape[1]))
    _factor_values(np.ascontiguousarray(coordinates), factors, out)
    return out


def products(values: Floats, terms: Ints, scale: Floats) -> Floats:
    """A row for each term: `scale` times the rows of `values` that it lists, before any −1."""
    out = np.empty((len(terms), len(scale)))
    _products(values, np.ascontiguousarray(terms), np.ascontiguousarray(scale), out)
    return out


@lean_kernel
def _factor_values(coordinates: Floats, factors: Ints, out: Floats) -> None:
    for factor in range(len(factors)):
        u, values = coordinates[factors[factor, 0]], out[factor]
        shape, place = factors[factor, 1], factors[factor, 2]
        if shape == 0:
            for row in range(len(u)):
                values[row] = u[row] == place
        elif shape < 0:
            cells = float(2 << -shape)
            for row in range(len(u)):
                values[row] = max(1.0 - (u[row] * cells - place) ** 2, 0.0)
        else:
            # Pₚ by Horner's rule in (u − 1), from its hypergeometric series.
            for row in range(len(u)):
                values[row] = 1.0
            for k in range(shape, 0, -1):
                ratio = (shape - k + 1) * (shape + k) / (k * k)
                for row in range(len(u)):
                    values[row] = 1.0 + ratio * (u[row] - 1.0) * values[row]


@lean_kernel
def _products(values: Floats, terms: Ints, scale: Floats, out: Floats) -> None:
    for term in range(len(terms)):
        product = out[term]
        for row in range(len(scale)):
            product[row] = scale[row]
        for place in range(terms.shape[1]):
            if terms[term, place] < 0:
                break
            factor = values[terms[term, place]]
            for row in range(len(scale)):
                product[row] *= factor[row]
