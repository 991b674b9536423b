"""The float16 BATCH_MATMUL turns a NaN into -inf."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from one_op import XNNPACK, report, run

a, b = np.float16([[np.nan]]), np.float16([[1]])
report([np.nan], run(XNNPACK, "BATCH_MATMUL", [a, b], options=schema.BatchMatMulOptionsT()))
