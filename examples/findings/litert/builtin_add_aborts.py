"""The quantised ADD aborts the process if the output's scale is 2**-19 of an input's, or less.

In int16 it does so from 2**-14 on. XNNPACK's delegate does not prevent it.
"""

import os
import sys

import numpy as np
from one_op import BUILTIN, Tensor, run

if not os.fork():
    x = Tensor(np.int8([0]), scale=1)
    run(BUILTIN, "ADD", [x, x], Tensor(x.array, scale=2**-19))
    os._exit(0)
status = os.waitstatus_to_exitcode(os.wait()[1])
print("right  exit status 0\nactual exit status", status)
sys.exit(status != 0)
