"""For each model-written fault, a valid node and inputs on which it shows."""

from .cases import WITNESSES
from .witness import Witness

__all__ = ["WITNESSES", "Witness"]
