"""SIN and COS leave the range -1 to 1, and give infinities and NaN from about 2e15 on."""

import numpy as np
from one_op import XNNPACK, report, run

x = np.float32([1e17, 1e30])
report(np.sin(x), run(XNNPACK, "SIN", [x]), atol=2)  # Any value that a sine can have will do.
