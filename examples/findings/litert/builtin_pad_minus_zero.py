"""PADV2 fills with +0 when it is given -0."""

import numpy as np
from one_op import BUILTIN, Tensor, report, run

widths, fill = Tensor(np.int32([[0, 1]]), constant=True), np.array(-0.0, np.float32)
report([1, -0.0], run(BUILTIN, "PADV2", [np.float32([1]), widths, fill]))
