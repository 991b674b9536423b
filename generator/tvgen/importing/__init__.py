"""Writes specs with the shapes, types and attributes of a model."""
