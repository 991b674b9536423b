"""With no fused activation, the built-in kernels still clamp to the largest finite value.

So do SUB, MUL, DIV, MAX_POOL_2D, FULLY_CONNECTED and CONV_2D.
In CONV_3D and DEPTHWISE_CONV_2D a NaN becomes that value.
"""

import numpy as np
from one_op import BUILTIN, report, run

report([np.inf], run(BUILTIN, "ADD", [np.float32([np.inf]), np.float32([0])]))
