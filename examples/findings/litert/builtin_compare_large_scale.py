"""Quantised comparisons go wrong when a scale is above 1."""

import numpy as np
from one_op import BUILTIN, Tensor, report, run

a, b = Tensor(np.int8([2]), scale=2), Tensor(np.int8([1]), scale=2)
report([True], run(BUILTIN, "GREATER", [a, b], Tensor(np.bool_([0]))))
