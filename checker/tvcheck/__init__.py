"""Runs a suite on a backend, and explains each mismatch."""

from tvcheck.memory import Allocation, allocation

__all__ = ["Allocation", "allocation"]
