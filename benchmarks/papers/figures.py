"""Where the papers' figures go."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

IMAGES = Path(__file__).parents[2] / "docs" / "images"


@contextmanager
def figure(name: str, rows: int, columns: int, height: float = 2.9) -> Iterator[np.ndarray]:
    """A grid of axes, saved when the block ends."""
    drawing = Figure(figsize=(3.7 * columns, height * rows), layout="constrained")
    yield drawing.subplots(rows, columns)
    IMAGES.mkdir(parents=True, exist_ok=True)
    path = IMAGES / f"{name}.png"
    drawing.savefig(path, dpi=80)
    Image.open(path).convert("RGB").quantize().save(path)  # a palette makes it far smaller
