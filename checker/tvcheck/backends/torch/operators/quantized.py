"""The operators that PyTorch has for its quantised tensors."""

import warnings

import torch
from torch import Tensor

from tvcheck.backends.torch.operators.registry import OPERATORS, Operator, require

warnings.filterwarnings("ignore", "torch.quantize_per_tensor, .* are deprecated")


def _on_quantized(function: Operator) -> Operator:
    def apply(
        a: Tensor,
        b: Tensor,
        *,
        input1_scale: float,
        input1_zp: int,
        input2_scale: float,
        input2_zp: int,
        output_scale: float | None = None,
        output_zp: int = 0,
        out: Tensor,
    ) -> Tensor:
        require(a.dtype != torch.int16, "quantised 16-bit type")
        a = torch._make_per_tensor_quantized_tensor(a, input1_scale, input1_zp)
        b = torch._make_per_tensor_quantized_tensor(b, input2_scale, input2_zp)
        if output_scale is None:
            return function(a, b, out=out)
        return function(a, b, output_scale, output_zp).int_repr()

    return apply


OPERATORS.update(
    quantized_add=_on_quantized(torch.ops.quantized.add),
    quantized_mul=_on_quantized(torch.ops.quantized.mul),
    quantized_equal=_on_quantized(torch.eq),
    quantized_greater=_on_quantized(torch.gt),
)
