"""Figures and HTML pages, formatted from finished answers."""

from wavemine.report.writing import figures, write_report

__all__ = ["figures", "write_report"]
