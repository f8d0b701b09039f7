"""Fit SG++ on the paper's sparse grid. Run by an interpreter that has pysgpp, and so NumPy 1.

Arguments: an .npz of X (in the unit square), y and X_test; alpha; and conjugate gradient steps.
Prints the grid's size and the seconds, and writes the predictions over the .npz.
"""

import sys
import time

import numpy as np
import pysgpp as sg


def main(path: str, alpha: float, steps: int) -> None:
    with np.load(path) as data:
        X, y, X_test = (np.ascontiguousarray(data[name]) for name in ("X", "y", "X_test"))
    points, target = sg.DataMatrix(X), sg.DataVector(y)
    start = time.perf_counter()
    grid = sg.Grid.createLinearBoundaryGrid(2, 0)
    grid.getGenerator().regular(8)
    penalty = sg.createOperationLaplace(grid)
    system = sg.DMSystemMatrix(grid, points, penalty, alpha / len(y))  # SG++ multiplies by n
    right, solution = sg.DataVector(grid.getSize()), sg.DataVector(grid.getSize(), 0.0)
    system.generateb(target, right)
    sg.ConjugateGradients(steps, 1e-8).solve(system, solution, right, False, False, -1.0)
    seconds = time.perf_counter() - start
    queries, predicted = sg.DataMatrix(X_test), sg.DataVector(len(X_test))
    sg.createOperationMultipleEval(grid, queries).mult(solution, predicted)
    np.savez(path, predicted=predicted.array())
    print(grid.getSize(), seconds)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]))
