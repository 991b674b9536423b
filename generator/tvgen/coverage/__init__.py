"""Measures what the tensors of a built suite cover. Nothing here reads a spec."""
