"""bfloat16 erf has an absolute error of 1e-7, so it loses small results whole."""

import sys

import torch

x = torch.full([64], 1e-7, dtype=torch.bfloat16)
right, actual = torch.erf(x.double())[0].item(), torch.erf(x)[0].item()
print(f"right {right:.3g}, actual {actual:.3g}")
sys.exit(0 if abs(actual / right - 1) < 0.05 else 1)
