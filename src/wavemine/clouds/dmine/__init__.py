"""Sakurai, Li, Chong and Faloutsos, "Efficient Distribution Mining and Classification".

Equation, theorem and section numbers in this package are that paper's. As there, a grid has s
segments along each of d dimensions, so m = s^d buckets, and a cloud keeps c coefficients.
"""
