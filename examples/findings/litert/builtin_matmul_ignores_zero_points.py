"""BATCH_MATMUL from int8 to int32 takes zero points, and ignores them."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from one_op import BUILTIN, Tensor, report, run

a = Tensor(np.int8([[3]]), scale=1, zero_point=1)
b = Tensor(np.int8([[5]]), scale=1, zero_point=2)
product, options = Tensor(np.int32([[0]]), scale=1), schema.BatchMatMulOptionsT()
report([(3 - 1) * (5 - 2)], run(BUILTIN, "BATCH_MATMUL", [a, b], product, options))
