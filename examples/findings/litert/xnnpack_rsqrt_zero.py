"""RSQRT gives NaN for zeros and subnormals."""

import numpy as np
from one_op import XNNPACK, report, run

x = np.float32([0])
report([np.inf], run(XNNPACK, "RSQRT", [x]))
