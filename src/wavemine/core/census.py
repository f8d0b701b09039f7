"""Who the clouds of a table are."""

from dataclasses import dataclass

from wavemine.core.arrays import Array, Ints


@dataclass(frozen=True)
class Census:
    """One entry per cloud, in order of first appearance. `Rows.cloud` indexes these arrays."""

    by: tuple[str, ...]  # the names of the id columns; none for a list of arrays
    ids: Array  # tuples, where there are several id columns
    sizes: Ints  # rows, whatever their weights
    labels: Array | None = None  # holds None for a cloud without a label
    weight: str | None = None  # the name of the weight column

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: Ints) -> "Census":
        labels = None if self.labels is None else self.labels[index]
        return Census(self.by, self.ids[index], self.sizes[index], labels, self.weight)


def as_text(key: object) -> str:
    """An id as people type it. One of several columns is written a,b."""
    return ",".join(map(str, key)) if isinstance(key, tuple) else str(key)
