"""Turns a planned case into a whole one, with its inputs and accepted outputs."""
