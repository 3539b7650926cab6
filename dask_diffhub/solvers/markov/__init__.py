"""Kernels of the Markov models. Every module here loads Numba."""
