"""Matrix products and Fourier transforms."""

import torch
from torch import Tensor

from tvcheck.backends.torch.operators.registry import operator, require


def centred(x: Tensor, zero_point: list[int], out: Tensor) -> Tensor:
    """Ready a factor. PyTorch's products keep their type, so integers are widened first."""
    if x.is_floating_point():
        require(x.dtype == out.dtype, f"product from {x.dtype} to {out.dtype}")
        return x
    return x.to(out.dtype) - zero_point[0]


@operator
def matmul(a: Tensor, b: Tensor, *, A_zp: list[int], B_zp: list[int], out: Tensor) -> Tensor:
    if out.dtype == torch.float32 != a.dtype:
        return torch.bmm(a, b, out_dtype=out.dtype)
    return torch.bmm(centred(a, A_zp, out), centred(b, B_zp, out), out=out)


@operator
def gemmlowp(
    a: Tensor,
    b: Tensor,
    bias: Tensor,
    *output_stage: Tensor,
    A_zp: list[int],
    B_zp: list[int],
    output_zp: list[int] | None = None,
    out: Tensor,
) -> Tensor:
    require(not (output_stage or output_zp), "fixed-point output stage")
    b = centred(b, B_zp, out).expand(len(a), -1, -1)
    return torch.baddbmm(bias, centred(a, A_zp, out), b, out=out)


@operator
def fft2d(real: Tensor, imag: Tensor, *, inverse: bool) -> tuple[Tensor, Tensor]:
    x = torch.complex(real, imag)
    result = torch.fft.ifft2(x, norm="forward") if inverse else torch.fft.fft2(x)
    return result.real, result.imag


@operator
def rfft2d(real: Tensor) -> tuple[Tensor, Tensor]:
    result = torch.fft.rfft2(real)
    return result.real, result.imag
