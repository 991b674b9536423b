"""Pooling reads bfloat16 as float16. Only a debug build checks the type."""

from one_op import BF16, compute, op, report, tensor

MAXIMUM = 0
report([1.0], compute(op("pool_2d", tensor(BF16, [1], 1), MAXIMUM, 1, 1, 1, 1, 0.0, 0.0)))
