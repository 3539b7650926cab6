"""Models for binary and other Markov networks. Their modules load Numba, so import them only to run them."""
