"""The figures of a whole collection: its maps, and how well its labels were predicted."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wavemine.clouds.findings import Findings, HeldOut
from wavemine.core.arrays import Array, Floats, Ints
from wavemine.core.rows import sample_indices
from wavemine.report.style import FAINT, INK, LARGE, PALETTE, dot_look, literal, panel

MAPPED_CLOUDS = 10_000  # more only hide each other
MOST_RINGS = 200
MARKERS = "os^"  # with the ten colours, these tell 30 groups apart
NAMED_GROUPS = len(MARKERS) * len(PALETTE)
MATRIX_CLASSES = 16  # more leave no room for the counts


def cluster_map(findings: Findings, ranked: list[int]) -> Figure:
    """With a ring on each outlier, and their ranks beside the `ranked` ones."""
    figure, axes, places, shown = _map(findings)
    _draw_groups(axes, places[shown], findings.answers["cluster"][shown], places[ranked])
    flagged = np.flatnonzero(findings.is_outlier)
    if len(flagged):
        strangest = flagged[np.argsort(-findings.answers["outlier_score"][flagged])[:MOST_RINGS]]
        rings = axes.scatter(*places[strangest].T, 70, "none", edgecolors=INK, label="outlier")
        axes.legend(handles=[rings], loc="lower right", bbox_to_anchor=(1, 0.98), borderpad=0)
    for rank, cloud in enumerate(ranked, 1):
        if findings.is_outlier[cloud]:
            axes.annotate(f"#{rank}", places[cloud], (5, 5), textcoords="offset points", size=8)
    return figure


def label_map(findings: Findings, is_numeric: bool) -> Figure:
    figure, axes, places, shown = _map(findings)
    labels, look = findings.clouds.labels[shown], dot_look(len(shown))
    known = np.array([label is not None and label == label for label in labels], bool)
    if not known.any():  # the labels were given apart from the clouds
        labels, known = findings.answers["predicted"][shown], ~known
    axes.scatter(*places[shown[~known]].T, c=FAINT, **look)
    if is_numeric:
        colours = labels[known].astype(float)
        dots = axes.scatter(*places[shown[known]].T, c=colours, **look)
        figure.colorbar(dots, label="label", shrink=0.7)
    else:
        _draw_groups(axes, places[shown[known]], labels[known].astype(str), places[:0])
    return figure


def confusion_figure(held_out: HeldOut) -> Figure:
    """Of many classes, only those most involved in mistakes."""
    classes, confusion = held_out.classes, held_out.confusion
    mistakes = confusion.sum(axis=0) + confusion.sum(axis=1) - 2 * confusion.diagonal()
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:MATRIX_CLASSES])
    counts = confusion[np.ix_(shown, shown)]
    shares = counts / confusion.sum(axis=1)[shown, None]
    figure, axes = panel(LARGE if len(shown) < 8 else (LARGE[0], LARGE[0]))
    axes.pcolormesh(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1.15, edgecolors="white", lw=0.5)
    size = min(10, 380 / len(shown) / max(len(f"{counts.max():,}"), 3))
    for row, column in zip(*counts.nonzero(), strict=True):
        colour = "white" if shares[row, column] > 0.45 else INK
        count = f"{counts[row, column]:,}"
        cell = axes.text(column + 0.5, row + 0.5, count, ha="center", va="center", size=size)
        cell.set(color=colour, in_layout=False)
    names, centres = [literal(name, 14) for name in classes[shown]], np.arange(len(shown)) + 0.5
    axes.set_xticks(centres, names, rotation=90 * (len(names) * max(map(len, names)) > 36))
    axes.set_yticks(centres, names)
    axes.set(xlabel="predicted", ylabel="true label", ylim=(len(shown), 0), frame_on=False)
    axes.tick_params(length=0)
    return figure


def _map(findings: Findings) -> tuple[Figure, Axes, Floats, Ints]:
    assert findings.places is not None
    figure, axes = panel(LARGE)
    axes.set_axis_off()
    places = np.pad(findings.places[:, :2], ((0, 0), (0, max(2 - findings.places.shape[1], 0))))
    return figure, axes, places, sample_indices(len(places), MAPPED_CLOUDS, seed=0)


def _draw_groups(axes: Axes, places: Floats, keys: Array, tags: Floats) -> None:
    """The largest groups get a colour, a shape, and a name that keeps clear of `tags`."""
    names, numbers, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    largest = np.argsort(-sizes, kind="stable")[:NAMED_GROUPS]
    look = dot_look(len(places))
    axes.scatter(*places[~np.isin(numbers, largest)].T, c=FAINT, **look)
    for rank, number in enumerate(largest):
        own, colour = places[numbers == number], PALETTE[rank % len(PALETTE)]
        marker = MARKERS[rank % len(MARKERS)]
        axes.scatter(*own.T, c=colour, marker=marker, **look)
        name = literal(names[number], 12)
        room = (np.ptp(places, axis=0) + 1e-12) * [0.04 + 0.015 * len(name), 0.065]
        tags = np.vstack([tags, _free_spot(own, tags, room)])
        if len(names) > 1:
            box = {"boxstyle": "round,pad=0.22", "fc": "#ffffffd8", "ec": colour, "lw": 1.3}
            axes.text(*tags[-1], name, ha="center", va="center", size=8.5, bbox=box, zorder=4)


def _free_spot(own: Floats, taken: Floats, room: Floats) -> Floats:
    """The member nearest to the group's middle that leaves `room` around the tags so far."""
    crowding = 1 - (np.abs(own[:, None] - taken) / room).max(axis=2).min(axis=1, initial=1)
    distance = np.hypot(*((own - np.median(own, axis=0)) / room).T)
    return own[np.lexsort([distance, crowding])[0]]
