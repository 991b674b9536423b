"""Seeded random streams, and the patterns that fill tensors."""
