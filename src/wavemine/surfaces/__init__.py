"""Smooth surfaces through scattered rows."""
