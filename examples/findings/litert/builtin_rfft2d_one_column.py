"""RFFT2D is wrong when the last axis has the length 1."""

import numpy as np
from one_op import BUILTIN, Tensor, report, run

x, lengths = np.float32([[1], [2]]), Tensor(np.int32([2, 1]), constant=True)
actual = run(BUILTIN, "RFFT2D", [x, lengths], Tensor(x.astype(np.complex64)))
report([3, -1, 0, 0], np.concatenate([actual.real, actual.imag]), atol=1e-5)
