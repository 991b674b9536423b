"""Draws the inputs of data sets."""
