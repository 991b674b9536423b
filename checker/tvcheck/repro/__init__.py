"""Reproducers: a folder for each group, whose script needs only NumPy and the backend."""
