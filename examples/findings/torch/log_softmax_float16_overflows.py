"""float16 log_softmax gives -inf where the sum of exponentials passes 65,504."""

import math
import sys

import torch

x = torch.zeros(65536, dtype=torch.float16)
right, actual = -math.log(len(x)), torch.log_softmax(x, -1)[0].item()
print(f"right {right:.4g}, actual {actual:.4g}")
sys.exit(0 if abs(actual - right) < 0.01 else 1)
