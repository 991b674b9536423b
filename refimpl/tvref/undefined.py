"""How a reference refuses inputs that have no defined result."""

from typing import Any

import numpy as np


class Undefined(ValueError):
    """The inputs touch what TOSA leaves undefined, so no result is the right one."""


def require(condition: Any, what: str) -> None:
    """Refuse inputs unless `condition` holds for every element; `what` says what went wrong."""
    if np.count_nonzero(condition) < np.size(condition):  # Far quicker than `all` on few values.
        raise Undefined(what)
