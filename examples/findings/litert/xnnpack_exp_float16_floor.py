"""The float16 EXP never goes below 3.05e-5, not even for -inf."""

import numpy as np
from one_op import XNNPACK, report, run

x = np.float16([-20, -np.inf])
report([0, 0], run(XNNPACK, "EXP", [x]), atol=1e-7)
