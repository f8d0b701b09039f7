import numpy as np
import pytest

from wavemine.surfaces.wavelet import hats
from wavemine.surfaces.wavelet.index_set import IndexSet

SIZES = {
    2: [8, 17, 37, 81, 177, 385, 1793],
    3: [20, 50, 123, 297, 705, 1649, 8705],
    4: [48, 136, 368, 961, 2441, 6065, 35585],
}


def phi(x):
    return np.maximum(1 - np.abs(x), 0)


def functions(x, level, base_level):
    """Section 2.2, word for word: a column for each function of one axis."""
    if base_level < 0:
        columns = [np.ones_like(x), x]
    else:
        columns = [phi(2**base_level * x - k) for k in range(2**base_level + 1)]
    for j in range(max(base_level, 0), level):
        columns += [phi(2 * (2**j * x - k) - 1) for k in range(2**j)]
    return np.column_stack(columns)


def bell_coefficients(level):
    bell = np.exp(-(np.linspace(0, 1, 2**level + 1) ** 2))
    return hats.transform(np.outer(bell, bell))


@pytest.mark.parametrize("d", SIZES)
def test_sizes(d):
    assert [IndexSet(d, level).size for level in (1, 2, 3, 4, 5, 6, 8)] == SIZES[d]


@pytest.mark.parametrize(("d", "level", "base"), [(1, 4, 0), (2, 4, 1), (3, 3, 0), (3, 2, -1)])
def test_the_index_set_is_eq_8_and_its_values_are_products_of_hats(d, level, base):
    basis, levels = IndexSet(d, level, base), hats.axis_levels(level, base)
    every = np.indices([len(levels)] * d).reshape(d, -1).T
    active = every[levels[every].sum(axis=1) <= level + (d - 1) * base]
    assert sorted(map(tuple, basis.places)) == sorted(map(tuple, active))
    assert basis.size == len(active)

    x = np.vstack([np.random.default_rng(0).random((50, d)), np.zeros(d), np.ones(d)])
    factors = [functions(x[:, s], level, base)[:, basis.places[:, s]] for s in range(d)]
    np.testing.assert_allclose(basis.design(x).toarray(), np.prod(factors, axis=0), atol=1e-14)


@pytest.mark.parametrize("base", [-1, 0, 2, 3])
def test_the_transform_gives_the_interpolant_and_inverts(base):
    u = np.random.default_rng(0).normal(size=(9, 9, 9))
    d, sigma = hats.transform(u, base), functions(np.linspace(0, 1, 9), 3, base)
    np.testing.assert_allclose(np.einsum("ai,bj,ck,ijk->abc", *[sigma] * 3, d), u, atol=1e-12)
    np.testing.assert_allclose(hats.inverse_transform(d, base), u, atol=1e-12)


@pytest.mark.parametrize("base", [-1, 0, 2])
def test_integrals_match_quadrature(base):
    n = 2**13
    values = functions((np.arange(n) + 0.5) / n, 4, base)
    slopes = np.diff(functions(np.arange(n + 1) / n, 4, base), axis=0) * n
    mass, stiffness = hats.wavelet_integrals(4, base)
    np.testing.assert_allclose(mass, values.T @ values / n, atol=1e-7)
    np.testing.assert_allclose(stiffness, slopes.T @ slopes / n, atol=1e-9)


def test_projections_decay_as_eq_7_with_r_2():
    d, levels, mass = bell_coefficients(8), hats.axis_levels(8, 0), hats.wavelet_integrals(8, 0)[0]
    scaled = []
    for j1 in range(3, 9):
        for j2 in range(3, 9):
            part = d * np.outer(levels == j1, levels == j2)
            scaled.append(np.sqrt(np.sum(part * (mass @ part @ mass))) * 2 ** (2 * (j1 + j2)))
    assert max(scaled) < 1.05 * min(scaled)


def test_the_error_falls_as_j_times_4_to_the_minus_j():
    x = np.random.default_rng(0).random((20_000, 2))
    levels, errors = np.arange(4, 11), []
    for level in levels.tolist():
        basis = IndexSet(2, level)
        interpolant = basis.design(x) @ bell_coefficients(level)[tuple(basis.places.T)]
        errors.append(np.sqrt(np.mean((interpolant - np.exp(-(x**2).sum(axis=1))) ** 2)))
    assert errors[4] == pytest.approx(5.06e-6, rel=0.03)
    scaled = np.array(errors) * 4.0**levels
    assert np.corrcoef(levels, scaled)[0, 1] > 0.99  # it grows, and as a line in J
    assert (np.diff(scaled / levels) < 0).all()
