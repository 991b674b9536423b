"""Each operator that PyTorch has, as a function on tensors."""

from tvcheck.backends.torch.operators import (  # noqa: F401  (they fill the registry)
    elementwise,
    fused,
    layout,
    products,
    quantized,
    reductions,
    windows,
)
from tvcheck.backends.torch.operators.registry import bind

__all__ = ["bind"]
