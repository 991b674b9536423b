"""Hot loops. Numba is imported, and a loop compiled or loaded, only when it first runs."""
