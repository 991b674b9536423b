"""The float16 LOG of infinity or NaN is about 88."""

import numpy as np
from one_op import XNNPACK, report, run

x = np.float16([np.inf, np.nan])
report([np.inf, np.nan], run(XNNPACK, "LOG", [x]))
