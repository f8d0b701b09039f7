import numpy as np
import pytest

from wavemine.surfaces.wavelet.compressed import CompressedSystem
from wavemine.surfaces.wavelet.full import FullSystem


def batch(d, n=700):
    random = np.random.default_rng(d)
    return random.random((n, d)), random.normal(size=n), random.random(n)


@pytest.mark.parametrize("grid", [(1, 4, 0), (2, 3, 0), (2, 3, 1), (3, 2, -1), (4, 2, 0)])
def test_the_compressed_system_is_the_full_systems_rows_and_columns(grid):
    small, full = CompressedSystem(*grid), FullSystem(*grid)
    inverse = np.column_stack([full.from_wavelets(unit) for unit in np.eye(full.basis.size)])
    active = np.ravel_multi_index(small.basis.places.T, [2 ** grid[1] + 1] * grid[0])
    inverse, data = inverse[:, active], [batch(grid[0])]
    (gram, right), (full_gram, full_right) = small.assemble(data), full.assemble(data)
    np.testing.assert_allclose(gram, inverse.T @ full_gram @ inverse, atol=1e-10)
    np.testing.assert_allclose(right, inverse.T @ full_right, atol=1e-10)
    penalty = inverse.T @ full.penalty() @ inverse
    np.testing.assert_allclose(small.penalty().toarray(), penalty, atol=1e-10)


def test_the_penalty_is_the_integral_of_the_squared_gradient():
    x, y, z = np.meshgrid(*[np.linspace(0, 1, 5)] * 3)
    u = (x * y * z + 2 * x + 7).ravel()
    # ∫(yz + 2)² + ∫(xz)² + ∫(xy)²
    assert u @ FullSystem(3, 2, 0).penalty() @ u == pytest.approx(1 / 9 + 1 + 4 + 2 / 9)


@pytest.mark.parametrize("kind", [CompressedSystem, FullSystem])
def test_solving_gives_the_solution_and_the_determinant(kind):
    system, (x, y, weight) = kind(3, 2, 0), batch(3)
    design = system.basis.design(x).toarray()
    gram, right = system.assemble(
        [(x[:300], y[:300], weight[:300]), (x[300:], y[300:], weight[300:])]
    )
    matrix = design.T @ (design * weight[:, None]) + system.penalty().toarray()
    solution, pivots = system.solve(type(system.penalty())(gram + system.penalty()), right)
    np.testing.assert_allclose(matrix @ solution, design.T @ (weight * y), atol=1e-10)
    assert 2 * np.log(pivots).sum() == pytest.approx(np.linalg.slogdet(matrix)[1])
