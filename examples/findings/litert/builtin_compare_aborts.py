"""A quantised comparison aborts the process when a scale is exactly 1."""

import os
import sys

import numpy as np
from one_op import BUILTIN, Tensor, run

if not os.fork():
    x = Tensor(np.int8([1]), scale=1)
    run(BUILTIN, "EQUAL", [x, x], Tensor(np.bool_([0])))
    os._exit(0)
status = os.waitstatus_to_exitcode(os.wait()[1])
print("right  exit status 0\nactual exit status", status)
sys.exit(status != 0)
