"""SIN of -0 is +0."""

import numpy as np
from one_op import XNNPACK, report, run

x = np.float32([-0.0])
report([-0.0], run(XNNPACK, "SIN", [x]))
