"""For each fault, a valid node with inputs, and a scenario in which the fault shows."""

from . import circumstances, plain
from .build import Witness

WITNESSES: dict[str, Witness] = plain.WITNESSES | circumstances.WITNESSES
