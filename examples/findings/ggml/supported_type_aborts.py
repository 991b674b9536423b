"""The CPU says that it supports a float16 softmax, and aborts on it. Many types fare likewise."""

from one_op import F16, op, report_abort, tensor

report_abort(op("soft_max", tensor(F16, [1, 2], 2)))
