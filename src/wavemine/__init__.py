"""Mine clouds of points and fit smooth surfaces, with wavelets."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load at first use, so that the command starts without the numerics.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
