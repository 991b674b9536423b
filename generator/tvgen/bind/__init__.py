"""Joins a spec and a choice of its variables into a node or a graph."""
