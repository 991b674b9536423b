"""Runs a suite on a backend, and explains each mismatch."""

from tvcheck.api import Allocation, allocation
from tvcheck.functions.decorator import kernel

__all__ = ["Allocation", "allocation", "kernel"]
