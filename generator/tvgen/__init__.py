"""Turns operator specs into a suite. Its interface is the command line."""

__all__: list[str] = []
