"""Each operator that ggml has, as a function that adds it to a graph."""

from tvcheck.backends.ggml.operators import (  # noqa: F401  (they fill the registry)
    attention,
    elementwise,
    layout,
    low_bit,
    products,
    resize,
    rows,
    windows,
)
from tvcheck.backends.ggml.operators.registry import bind

__all__ = ["bind"]
