"""With one key head, each batch's queries attend to the keys of all batches.

With a mask, the delegate fails to prepare instead.
"""

import numpy as np
from flatbuffers import flexbuffers
from one_op import XNNPACK, report, run

zeros, values = np.zeros((2, 1, 1, 1), np.float32), np.float32([1, 3]).reshape(2, 1, 1, 1)
options = flexbuffers.Dumps({"scale": 1.0})
actual = run(XNNPACK, "odml.scaled_dot_product_attention", [zeros, zeros, values], options=options)
report([1, 3], actual, atol=1e-6)
