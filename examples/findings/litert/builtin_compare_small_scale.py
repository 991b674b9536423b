"""Quantised comparisons cannot tell apart numbers that are less than 1/256 apart."""

import numpy as np
from one_op import BUILTIN, Tensor, report, run

a, b = Tensor(np.int8([100]), scale=1e-5), Tensor(np.int8([-100]), scale=1e-5)
report([False], run(BUILTIN, "EQUAL", [a, b], Tensor(np.bool_([0]))))
