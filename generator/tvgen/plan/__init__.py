"""Chooses the cases of a spec. Nothing here knows an operator by name."""
