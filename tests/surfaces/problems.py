import numpy as np


def hills(X):
    return np.sin(4 * X[:, 0]) * np.cos(3 * X[:, 1 % X.shape[1]]) + X[:, -1] ** 2


def noisy(rows, columns, truth=hills, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, columns))
    return X, truth(X) + noise * rng.normal(size=rows)


def inside(columns, rows=2000):
    return np.random.default_rng(99).uniform(0.02, 0.98, (rows, columns))


def rms(values):
    return np.sqrt(np.mean(np.square(values)))
