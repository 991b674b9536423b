"""NEG takes quantised int8 and int16 as plain integers: it ignores zero points, and wraps."""

import numpy as np
from one_op import BUILTIN, Tensor, report, run

# These stand for 2 and -129. The opposites are stored as -2 + 1, and as 129 + 1, which saturates.
x = Tensor(np.int8([3, -128]), scale=1, zero_point=1)
report([-1, 127], run(BUILTIN, "NEG", [x]))
