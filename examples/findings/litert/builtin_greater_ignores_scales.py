"""GREATER takes quantised int16 as plain integers, though EQUAL heeds the scales."""

import numpy as np
from one_op import BUILTIN, Tensor, report, run

one, three_quarters = Tensor(np.int16([2]), scale=0.5), Tensor(np.int16([3]), scale=0.25)
report([True], run(BUILTIN, "GREATER", [one, three_quarters], np.bool_([False])))
