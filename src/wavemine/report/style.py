"""How every figure looks. Each is one small panel, so that a narrow screen can stack them."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wavemine.report.page import legible

# Okabe and Ito's colours, which stay distinct in every common kind of colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#6B5B95")
SUBJECT, OTHER = "#D55E00", "#0072B2"
INK, MUTED, FAINT, HIGHLIGHT = "#1c2733", "#5a6673", "#c3cad2", "#fdf1c4"
WIDTH = 4.4  # inches: at this width, 10-point text is still readable on a phone

_SETTINGS = {
    "font.size": 10,
    "font.family": ["DejaVu Sans", "sans-serif"],
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    "svg.fonttype": "none",  # the browser sets the text, in any script that it has a font for
    "svg.hashsalt": "wavemine",  # the same answer gives the same file
}
_settings_lock = threading.Lock()


@contextmanager
def house_style() -> Iterator[None]:
    """Our settings in place of the user's. They are global, so threads take turns."""
    with (
        _settings_lock,
        matplotlib.style.context(["default", _SETTINGS]),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def panel(height: float = 3.0) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, figure.add_subplot()


def literal(value: object, longest: int = 36) -> str:
    """A user's text for matplotlib, which would read $...$ as mathematics."""
    return legible(value, longest).replace("$", r"\$")


def add_legend(figure: Figure, handles: Sequence[Any], names: Sequence[str] = ()) -> None:
    """Above the panel. The first handles take users' `names`, and the rest their own labels."""
    labels = [
        *(literal(name, 18) for name in names),
        *(h.get_label() for h in handles[len(names) :]),
    ]
    # The zero-width space keeps matplotlib from hiding a name that starts with an underscore.
    shown = [f"\u200b{label}" if label.startswith("_") else label for label in labels]
    figure.legend(handles, shown, loc="outside upper center", ncols=len(handles))
