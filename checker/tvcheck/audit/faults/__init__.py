"""The library of faults, in a file for each kind."""

from tvcheck.audit.fault import FAULTS
from tvcheck.audit.faults import (  # noqa: F401  (they fill FAULTS)
    axes,
    blocks,
    broadcasting,
    buffers,
    counters,
    fast_paths,
    graphs,
    overflow,
    parameters,
    precision,
    quantisation,
    rounding,
    specials,
    state,
    tails,
    validation,
    windows,
)

__all__ = ["FAULTS"]
