"""The errors and notices that users see. Each message names the cause and the remedy."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Data, an option or a file cannot be used as given."""


class LimitError(InputError):
    """The job is past a stated limit, and was refused before anything was allocated."""


class Notice(UserWarning):
    """Something was left out or assumed, and the work went on."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the extra wavemine[{extra}]. "
            f"In wavemine's folder, run: pip install '.[{extra}]'"
        ) from error
