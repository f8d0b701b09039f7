"""Files and frames to rows of numbers, and results to files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wavemine.tables.options import ReadOptions, Roles
from wavemine.tables.paths import expand_paths, is_path

if TYPE_CHECKING:
    from wavemine.tables.frames import is_frame
    from wavemine.tables.lines import read_lines
    from wavemine.tables.opening import frame_source, open_table
    from wavemine.tables.table import Table
    from wavemine.tables.writing import check_output_format, id_columns, write_table

# These load at first use, so that the command's help starts without polars.
_MODULES = {
    "Table": "table",
    "check_output_format": "writing",
    "frame_source": "opening",
    "id_columns": "writing",
    "is_frame": "frames",
    "open_table": "opening",
    "read_lines": "lines",
    "write_table": "writing",
}
__all__ = [
    "ReadOptions",
    "Roles",
    "Table",
    "check_output_format",
    "expand_paths",
    "frame_source",
    "id_columns",
    "is_frame",
    "is_path",
    "open_table",
    "read_lines",
    "write_table",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'wavemine.tables' has no attribute {name!r}")
    return getattr(import_module(f"wavemine.tables.{_MODULES[name]}"), name)
