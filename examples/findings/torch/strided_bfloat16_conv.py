"""With avx512_bf16, a strided bfloat16 conv2d that gives one column loses terms."""

import sys

import torch
from torch.nn.functional import conv2d

x = torch.ones(1, 6, 4, 1, dtype=torch.bfloat16).movedim(-1, 1)
weight = torch.ones(1, 5, 4, 1, dtype=torch.bfloat16).movedim(-1, 1)
right, actual = [20.0, 20.0], conv2d(x, weight, stride=(1, 2)).flatten().tolist()
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
