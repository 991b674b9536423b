"""The quantised DIV gives any value where the quotient is far below one step of the output."""

import numpy as np
from one_op import BUILTIN, Tensor, report, run

a, b = Tensor(np.int8([1]), scale=1), Tensor(np.int8([127]), scale=1)
report([0], run(BUILTIN, "DIV", [a, b], Tensor(a.array, scale=1 / 4)), atol=1)
