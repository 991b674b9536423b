"""EXP gives infinity from 88.38 on, though results are finite up to 88.72."""

import numpy as np
from one_op import XNNPACK, report, run

x = np.float32([88.5])
report(np.exp(x), run(XNNPACK, "EXP", [x]), rtol=1e-4)
