"""The quantised ADD wraps a sum at 16 bits before it saturates it, except in a tensor's tail."""

import numpy as np
from one_op import BUILTIN, Tensor, report, run

x = Tensor(np.full(16, 64, np.int8), scale=1)
report([127], run(BUILTIN, "ADD", [x, x], Tensor(x.array, scale=1 / 256))[:1])
