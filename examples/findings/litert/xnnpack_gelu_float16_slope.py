"""float16 GELU by tanh does not return to zero: it falls with x, at a slope of about 1/1850."""

import numpy as np
from one_op import XNNPACK, report, run, schema

x, options = np.float16([-100, -60000]), schema.GeluOptionsT(approximate=True)
report([0, 0], run(XNNPACK, "GELU", [x], options=options), atol=0.01)
