"""QUANTIZE from int32 overflows on the way, and saturates at the wrong end."""

import numpy as np
from one_op import BUILTIN, Tensor, report, run

x = Tensor(np.int32([2**30]), scale=1)
report([32767], run(BUILTIN, "QUANTIZE", [x], Tensor(np.int16([0]), scale=1)))
