"""Writes a suite in the formats that other programs read."""
