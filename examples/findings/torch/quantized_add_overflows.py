"""Quantised addition saturates at the wrong end where a sum and its zero point overflow int32.

The tail of a tensor is right.
"""

import sys

import torch

x = torch.quantize_per_tensor(-torch.ones(64), 1.0, 0, torch.qint8)
right, actual = -128, torch.ops.quantized.add(x, x, 2.0**-30, -1).int_repr()[0].item()
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
