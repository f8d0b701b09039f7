"""Clouds of points: counting views, divergences and what is learnt from them."""
