"""A PyTorch function for tvcheck. Check it with `tvcheck` or `pytest`, and this file's name."""

import torch

import tvcheck


@tvcheck.kernel("rms_norm", types=["float32", "float16", "bfloat16"])
def rms_norm(x: torch.Tensor, weight: torch.Tensor, eps: float) -> torch.Tensor:
    wide = x.float()  # The squares of 16-bit values overflow, or lose their sum.
    scale = torch.rsqrt(wide.square().mean(-1, keepdim=True) + eps)
    return (wide * scale * weight).to(x.dtype)
