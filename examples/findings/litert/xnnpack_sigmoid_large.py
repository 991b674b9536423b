"""LOGISTIC gives NaN for large finite inputs."""

import numpy as np
from one_op import XNNPACK, report, run

x = np.float32([1e30, -1e30])
report([1, 0], run(XNNPACK, "LOGISTIC", [x]), atol=1e-6)
