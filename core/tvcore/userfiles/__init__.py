"""Reads the files that users write: YAML, its expressions and their limits."""
