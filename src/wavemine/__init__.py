"""Mine clouds of points and fit smooth surfaces, with wavelets."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load at first use, so that the command starts without NumPy or scikit-learn.
_MODULES = {
    "InputError": "core.errors",
    "LimitError": "core.errors",
    "Notice": "core.errors",
    "load": "estimators.saving",
    "on_cluster": "core.cluster",
    "DMine": "estimators.dmine",
    "make_fintime": "clouds.dmine.generators",
    "make_gaussians": "clouds.dmine.generators",
    "SurfaceClassifier": "estimators.surface",
    "SurfaceRegressor": "estimators.surface",
    "WaveletSmoother": "estimators.wavelet_smoother",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'wavemine' has no attribute {name!r}")
    return getattr(import_module(f"wavemine.{_MODULES[name]}"), name)
