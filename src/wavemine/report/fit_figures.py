"""Predictions against what was observed."""

from matplotlib.figure import Figure

from wavemine.core.arrays import Floats
from wavemine.core.columns import Column
from wavemine.core.rows import sample_indices
from wavemine.report.rulers import ruler_for
from wavemine.report.style import INK, OTHER, panel

MOST_DOTS = 4000


def agreement_figure(observed: Floats, predicted: Floats, name: str) -> Figure:
    figure, axes = panel()
    some = sample_indices(len(observed), MOST_DOTS, seed=0)
    both = [observed[some].astype(float), predicted[some].astype(float)]
    across, up = (ruler_for(Column(f"{side} {name}"), both) for side in ("predicted", "true"))
    area, alpha = (22, 0.7) if len(some) < 500 else (7, 0.35)
    x, y = across.place(both[1]), up.place(both[0])
    axes.scatter(x, y, area, OTHER, alpha=alpha, lw=0, rasterized=True)
    axes.plot(across.limits, up.limits, color=INK, linewidth=0.8)
    across.mark(axes.xaxis)
    up.mark(axes.yaxis)
    return figure
