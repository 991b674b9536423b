"""Channels-last max_pool2d of int8 raises on an image of more than 127 pixels."""

import sys

import torch
from torch.nn.functional import max_pool2d

x = torch.ones(1, 2, 12, 12, dtype=torch.int8)
right = max_pool2d(x, 12).flatten().tolist()
try:
    actual = max_pool2d(x.to(memory_format=torch.channels_last), 12).flatten().tolist()
except RuntimeError as error:
    actual = str(error).partition(". ")[0]
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
