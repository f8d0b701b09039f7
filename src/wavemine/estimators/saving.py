"""`save` and `load` for every estimator."""

import importlib
from typing import Any, ClassVar, Self

import numpy as np

from wavemine.core.archive import archive_kind, read_archive, write_archive
from wavemine.core.atomic import PathLike
from wavemine.core.errors import InputError

# The only classes that a file can ask for, with their modules in this package.
_MODULES = {
    "CloudClassifier": "cloud_learners",
    "CloudRegressor": "cloud_learners",
    "CloudEmbedding": "cloud_embedding",
    "CloudClusterer": "cloud_clusterer",
    "CloudOutlierDetector": "cloud_outliers",
    "CloudIndex": "cloud_index",
    "CloudMiner": "cloud_miner",
    "CloudStream": "cloud_stream",
    "DMine": "dmine",
    "SurfaceRegressor": "surface",
    "SurfaceClassifier": "surface_classifier",
    "WaveletSmoother": "wavelet_smoother",
}


class Saveable:
    """Saves an estimator's parameters and the fitted attributes that `_saved` names.

    Keep those attributes few, ideally one `@stored` dataclass, and derive the rest as properties.
    """

    _saved: ClassVar[tuple[str, ...]] = ("model_",)

    def save(self, path: PathLike) -> None:
        """Write the fitted estimator to `path`, atomically. `wavemine.load` reads it back."""
        if not all(hasattr(self, name) for name in self._saved):
            raise InputError(f"This {type(self).__name__} is not fitted. Call fit before save.")
        parameters = self.get_params(deep=False)  # type: ignore[attr-defined]
        if isinstance(parameters.get("random_state"), np.random.RandomState):
            parameters["random_state"] = None  # a live generator has no value to keep
        state = {name: getattr(self, name) for name in self._saved}
        kind = next(cls.__name__ for cls in type(self).__mro__ if cls.__name__ in _MODULES)
        write_archive(path, kind, {"parameters": parameters, "state": state})

    @classmethod
    def _restore(cls, content: dict[str, Any]) -> Self:
        estimator = cls(**content["parameters"])
        for name in cls._saved:
            setattr(estimator, name, content["state"][name])
        return estimator


def load(path: PathLike) -> Any:
    """Read back an estimator that was saved with `save`. No code from the file is run."""
    kind = archive_kind(path)
    if kind not in _MODULES:
        raise InputError(f"{path} holds a {kind!r}, which needs a newer wavemine. Upgrade it.")
    module = importlib.import_module(f"wavemine.estimators.{_MODULES[kind]}")
    return read_archive(path, getattr(module, kind)._restore)
