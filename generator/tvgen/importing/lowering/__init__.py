"""Lowers what models do to TOSA's operators, whichever format they came in."""
