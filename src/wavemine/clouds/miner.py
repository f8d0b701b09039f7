"""The models that one collection gave, applied together."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wavemine.clouds.classifier import Classifier
from wavemine.clouds.clusters import Clusters
from wavemine.clouds.embedding import Projection
from wavemine.clouds.explaining import Background
from wavemine.clouds.index import Index
from wavemine.clouds.outliers import Outliers
from wavemine.clouds.ridge import Ridge
from wavemine.clouds.space import Space, even_weights
from wavemine.clouds.tally import Tally
from wavemine.core.archive import require, stored
from wavemine.core.arrays import Array, Floats, Ints
from wavemine.core.errors import InputError


@stored("cloud_miner")
@dataclass(frozen=True)
class Miner:
    """All parts count in the same views, so one tally serves them."""

    space: Space
    learner: Classifier | Ridge | None = None
    clusters: Clusters | None = None
    outliers: Outliers | None = None
    background: Background | None = None  # for the outliers' reasons

    def __post_init__(self) -> None:
        for part in (self.learner, self.clusters, self.outliers):
            if part is not None:
                require(part.space.views.n_cells == self.space.views.n_cells, "views differ")
        if self.background is not None:
            peers = self.outliers.peers.vectors if self.outliers else ()
            shape = len(peers), self.space.views.boxes.n_cells
            require(self.background.references.shape == shape, "the background does not fit")

    @staticmethod
    def of(model: Any) -> "Miner":
        """Around any one model."""
        match model:
            case Miner():
                return model
            case Classifier() | Ridge():
                plain = replace(model.space, weights=even_weights(model.space.views))
                return Miner(plain, learner=model)
            case Clusters():
                return Miner(model.space, clusters=model)
            case Outliers():
                return Miner(model.space, outliers=model)
            case Index() | Projection():
                return Miner(model.space)
        raise InputError("A stream needs a model of the default method, and not D-Mine's.")

    def answers(self, tally: Tally, members: Ints | None = None) -> dict[str, Array]:
        """Those of predicted, confidence, cluster, outlier_score and outlier that it can give."""
        answers: dict[str, Array] = {}
        if isinstance(self.learner, Classifier):
            probabilities = self.learner.probabilities(tally, members)
            answers |= class_answers(self.learner.classes, probabilities)
        elif self.learner is not None:
            answers["predicted"] = self.learner.predict(tally, members)[:, 0]
        if self.clusters is not None:
            answers["cluster"] = self.clusters.assign(
                self.clusters.projection.embed(tally, members)
            )
        if self.outliers is not None:
            answers["outlier_score"] = self.outliers.scores(tally, members)
            answers["outlier"] = answers["outlier_score"] > self.outliers.threshold
        return answers


def class_answers(classes: Array, probabilities: Floats) -> dict[str, Array]:
    return {
        "predicted": classes[np.argmax(probabilities, axis=1)],
        "confidence": probabilities.max(axis=1),
    }
