"""The library of faults, in a file for each category."""

from tvcheck.audit.fault import FAULTS
from tvcheck.backends import import_submodules

__all__ = ["FAULTS"]

import_submodules(__name__)
