"""LOG gives infinity from about 2.4e38 on."""

import numpy as np
from one_op import XNNPACK, report, run

x = np.float32([3e38])
report(np.log(x), run(XNNPACK, "LOG", [x]), rtol=1e-5)
