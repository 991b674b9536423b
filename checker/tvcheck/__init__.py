"""Runs a suite on a backend, and explains each mismatch."""

from tvcheck.api import Allocation, allocation

__all__ = ["Allocation", "allocation"]
