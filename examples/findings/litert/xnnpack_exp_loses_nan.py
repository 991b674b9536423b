"""EXP of NaN is 0."""

import numpy as np
from one_op import XNNPACK, report, run

x = np.float32([np.nan])
report([np.nan], run(XNNPACK, "EXP", [x]))
