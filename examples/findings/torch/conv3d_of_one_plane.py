"""With avx512_bf16, a channels-last bfloat16 conv3d is wrong on one channel of depth 1."""

import sys

import torch
from torch.nn.functional import conv3d

x = torch.ones(1, 1, 1, 2, 1, dtype=torch.bfloat16).movedim(-1, 1)
weight = torch.ones(1, 3, 3, 3, 1, dtype=torch.bfloat16).movedim(-1, 1)
right, actual = [2.0, 2.0], conv3d(x, weight, padding=1).flatten().tolist()
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
