"""Arrays that carry their error, so that a NumPy formula run on them gives its own bound."""

# These modules register rules.
from tvref.bounded import elementwise, exponentials, moves, products, sums  # noqa: F401
from tvref.bounded.arithmetic import Arithmetic, Precision
from tvref.bounded.array import Ambiguous, Bounded, CannotCarry, LateGuard

__all__ = ["Ambiguous", "Arithmetic", "Bounded", "CannotCarry", "LateGuard", "Precision"]
