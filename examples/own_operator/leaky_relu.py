"""What the operator computes. It gets float64 arrays, and tvgen does the rounding."""

import numpy as np
from numpy.typing import NDArray


def reference(input: NDArray[np.float64], *, alpha: float) -> NDArray[np.float64]:
    return np.where(input < 0, input * alpha, input)
