"""Max pooling starts from the lowest finite value."""

from math import inf

from one_op import F32, compute, op, report, tensor

MAXIMUM = 0
report([-inf], compute(op("pool_2d", tensor(F32, [-inf], 1), MAXIMUM, 1, 1, 1, 1, 0.0, 0.0)))
