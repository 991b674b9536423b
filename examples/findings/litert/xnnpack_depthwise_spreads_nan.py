"""A NaN or an infinity spoils outputs of DEPTHWISE_CONV_2D whose windows do not hold it.

CONV_2D with one channel does the same.
"""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from one_op import XNNPACK, Tensor, report, run

x = np.float32([1, 1, np.inf]).reshape(1, 1, 3, 1)
weights = Tensor(np.ones((1, 1, 2, 1), np.float32), constant=True)
bias = Tensor(np.float32([0]), constant=True)
options = schema.DepthwiseConv2DOptionsT(schema.Padding.VALID, 1, 1, depthMultiplier=1)
report([2, np.inf], run(XNNPACK, "DEPTHWISE_CONV_2D", [x, weights, bias], options=options))
