"""Figures and HTML pages, formatted from finished answers."""
