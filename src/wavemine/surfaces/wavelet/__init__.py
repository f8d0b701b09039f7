"""O. M. Nielsen, "High dimensional wavelet smoothing", ANZIAM Journal 42 (2000).

Equation and section numbers in this package are that paper's. `level` is its J, and `base_level`
its J0. All functions live on the unit cube.
"""
