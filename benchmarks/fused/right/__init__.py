"""Right kernels that take each freedom of the fused operators, for finding false alarms.

`KERNELS` must all pass. `DROPPING` are the kernels under a declared rounding or transform, with
one term left out of their long sum; they must all be caught. A `half` kernel drops its term only
for float16, and a `winograd` kernel only where it transforms, so that no case outside the
declaration can catch them.
"""

from benchmarks.fused.right import attention, elementwise, norms, products, scans, softmax, top_k
from benchmarks.fused.right.kernel import DROPS, RightKernel

__all__ = ["DROPPING", "KERNELS", "RightKernel"]

_RECIPES = [
    *softmax.RECIPES,
    *norms.RECIPES,
    *elementwise.RECIPES,
    *attention.RECIPES,
    *products.RECIPES,
    *scans.RECIPES,
]

KERNELS: list[RightKernel] = [*(recipe.kernel() for recipe in _RECIPES), *top_k.KERNELS]
DROPPING: list[RightKernel] = [
    recipe.kernel(drop)
    for recipe in _RECIPES
    if recipe.style.precision not in (None, "finite")
    for drop in DROPS
]
