"""Model files: one `.npz` of plain arrays with a versioned JSON header, and no pickle.

A model is a tree of arrays, JSON values, tuples, dicts and dataclasses marked `@stored`. The tags
and field names of those dataclasses are the file format: changing one needs a new FORMAT_VERSION
and a migration. Each checks its own arrays in `__post_init__` with `require`, so that no kernel
indexes with numbers from a damaged file.
"""

import dataclasses
import json
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from typing import Any, TypeVar

import numpy as np

from wavemine.core.arrays import Array
from wavemine.core.atomic import PathLike, replacing
from wavemine.core.errors import InputError

C = TypeVar("C", bound=type)

FORMAT_VERSION = 1

_CLASSES: dict[str, type] = {}
_TAGS: dict[type, str] = {}


class DamagedModel(ValueError):
    """The parts of a model do not fit together."""


def stored(tag: str) -> Callable[[C], C]:
    """Allow a dataclass in model files, under a tag that outlives renames and moves."""

    def register(cls: C) -> C:
        _CLASSES[tag], _TAGS[cls] = cls, tag
        return cls

    return register


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise DamagedModel(problem)


def require_array(array: Any, dtype: Any, *shape: int | None) -> None:
    """Require a dtype and a shape, in which None is any length, and only finite floats."""
    require(isinstance(array, np.ndarray) and array.dtype == dtype, "an array has the wrong type")
    require(
        array.ndim == len(shape)
        and all(want in (None, have) for want, have in zip(shape, array.shape, strict=True)),
        "an array has the wrong shape",
    )
    require(array.dtype.kind != "f" or np.isfinite(array).all(), "an array is not finite")


def write_archive(path: PathLike, kind: str, content: Any) -> None:
    arrays: dict[str, Array] = {}
    header = {"format": FORMAT_VERSION, "kind": kind, "content": _encode(content, arrays)}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def archive_kind(path: PathLike) -> str:
    """What the file holds. Import that class before `read_archive`, to register its parts."""
    with _opened(path) as (header, _):
        return str(header["kind"])


def read_archive(path: PathLike, build: Callable[[Any], Any]) -> Any:
    """`build` of the file's content. A failure in `build` also counts as damage."""
    with _opened(path) as (header, arrays):
        return build(_decode(header["content"], arrays))


@contextmanager
def _opened(path: PathLike) -> Iterator[tuple[dict[str, Any], Mapping[str, Array]]]:
    try:
        file = open(path, "rb")  # noqa: SIM115 - closed below, apart from this failure
    except OSError as error:
        raise InputError(f"Cannot open the model {path}: {error.strerror}.") from error
    try:
        with file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            members = arrays.zip.infolist() if arrays.zip else []
            packed = any(member.compress_type != zipfile.ZIP_STORED for member in members)
            require(not packed, "it is compressed, so it could unpack to any size")
            header = json.loads(arrays["header"].tobytes())
            if header["format"] <= FORMAT_VERSION:
                yield header, arrays
                return
    except Exception as error:  # a damaged file can fail in any way
        raise InputError(
            f"{path} is damaged or is not a wavemine model ({error}). "
            "Restore it from a copy, or fit and save the model again."
        ) from error
    raise InputError(
        f"{path} was saved by a newer wavemine (format {header['format']}; this one reads up to "
        f"{FORMAT_VERSION}). Upgrade wavemine to open it."
    )


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OT":
            return {"objects": [_encode(item, arrays) for item in value.tolist()]}
        name = f"a{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [_encode(item, arrays) for item in value]}
    if isinstance(value, dict):
        return {"dict": [_encode([key, item], arrays) for key, item in value.items()]}
    if isinstance(value, date):
        return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
    if type(value) in _TAGS:
        names = [field.name for field in dataclasses.fields(value)]
        fields = {name: _encode(getattr(value, name), arrays) for name in names}
        return {"stored": [_TAGS[type(value)], fields]}
    raise InputError(f"A model file cannot hold a {type(value).__name__}. Use text or numbers.")


def _decode(node: Any, arrays: Mapping[str, Array]) -> Any:
    if isinstance(node, list):
        return [_decode(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    match node:
        case {"array": name}:
            return arrays[name]
        case {"objects": items}:
            return np.fromiter(_decode(items, arrays), dtype=object, count=len(items))
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"dict": pairs}:
            return dict(_decode(pairs, arrays))
        case {"date": text}:
            return date.fromisoformat(text)
        case {"datetime": text}:
            return datetime.fromisoformat(text)
        case {"stored": [tag, fields]}:
            return _CLASSES[tag](**{name: _decode(item, arrays) for name, item in fields.items()})
    raise DamagedModel("its header has an unknown entry")
