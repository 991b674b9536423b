"""The quantised SUB is wrong if the output's scale is below 2**-19 of an input's.

A comment in LiteRT's sub.cc calls such scales valid.
"""

import numpy as np
from one_op import BUILTIN, Tensor, report, run

a, b = Tensor(np.int8([1]), scale=1), Tensor(np.int8([0]), scale=1)
report([127], run(BUILTIN, "SUB", [a, b], Tensor(a.array, scale=2**-20)))
