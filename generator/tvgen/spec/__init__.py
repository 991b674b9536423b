"""Reads spec files into `Spec` objects."""
