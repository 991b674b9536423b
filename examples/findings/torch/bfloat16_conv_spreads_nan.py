"""With avx512_bf16, a bfloat16 convolution of an odd number of channels spreads a NaN.

So does a transposed one.
"""

import sys

import torch
from torch.nn.functional import conv2d

x = torch.tensor([1, torch.nan], dtype=torch.bfloat16).reshape(1, 1, 2, 1).movedim(-1, 1)
weight = torch.ones(1, 1, 1, 1, dtype=torch.bfloat16)
right, actual = 1.0, conv2d(x, weight).flatten()[0].item()
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
