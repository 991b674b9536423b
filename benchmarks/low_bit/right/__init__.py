"""Model-written right kernels that take each freedom of the low-bit operators.

They are for finding false alarms: each must pass once its `precision` is declared.
"""

from benchmarks.fused.right.kernel import RightKernel
from benchmarks.low_bit.right import exact, products, softmax

__all__ = ["KERNELS", "RightKernel"]

KERNELS: list[RightKernel] = [*products.KERNELS, *softmax.KERNELS, *exact.KERNELS]
