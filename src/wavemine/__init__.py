"""Mine clouds of points and fit smooth surfaces, with wavelets."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load at first use, so that the command starts without NumPy or scikit-learn.
_MODULES = {
    "InputError": "core.errors",
    "LimitError": "core.errors",
    "Notice": "core.errors",
    "Clouds": "clouds.collection",
    "Comparison": "clouds.comparison",
    "Region": "clouds.regions",
    "CloudClassifier": "estimators.cloud_learners",
    "CloudClusterer": "estimators.cloud_clusterer",
    "CloudEmbedding": "estimators.cloud_embedding",
    "CloudIndex": "estimators.cloud_index",
    "CloudMiner": "estimators.cloud_miner",
    "CloudOutlierDetector": "estimators.cloud_outliers",
    "CloudRegressor": "estimators.cloud_learners",
    "CloudStream": "estimators.cloud_stream",
    "compare": "estimators.cloud_contrast",
    "explain": "estimators.cloud_contrast",
    "pairwise_divergence": "estimators.cloud_embedding",
    "read_clouds": "estimators.cloud_input",
    "load": "estimators.saving",
    "on_cluster": "core.cluster",
    "figures": "report",
    "write_report": "report",
    "DMine": "estimators.dmine",
    "make_fintime": "clouds.dmine.generators",
    "make_gaussians": "clouds.dmine.generators",
    "review": "estimators.surface_findings",
    "SurfaceClassifier": "estimators.surface_classifier",
    "SurfaceRegressor": "estimators.surface",
    "WaveletSmoother": "estimators.wavelet_smoother",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'wavemine' has no attribute {name!r}")
    return getattr(import_module(f"wavemine.{_MODULES[name]}"), name)
