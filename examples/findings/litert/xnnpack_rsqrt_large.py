"""RSQRT is 50% too large from about 8.5e37 on."""

import numpy as np
from one_op import XNNPACK, report, run

x = np.float32([1e38])
report([1e-19], run(XNNPACK, "RSQRT", [x]), rtol=1e-5)
