"""The largest values, with each way of choosing among equals."""

from functools import partial

import numpy as np

from benchmarks.fused.right.kernel import Attrs, RightKernel
from benchmarks.fused.right.sums import Array


def top_k(choice: str, inputs: list[Array], attrs: Attrs) -> list[Array]:
    x = inputs[0].astype(np.float64)
    visit = np.arange(x.shape[-1])
    if choice == "last":
        visit = visit[::-1]
    elif choice == "arbitrary":
        visit = np.random.default_rng(0).permutation(visit)
    indices = visit[np.argsort(-x[..., visit], axis=-1, kind="stable")[..., : attrs["k"]]]
    values = np.take_along_axis(x, indices, -1)
    if choice == "arbitrary":
        values = values + 0.0
    return [values.astype(inputs[0].dtype, order="C"), indices.astype(np.int32, order="C")]


KERNELS = [
    RightKernel(f"top_k_{choice}", "top_k", what, None, partial(top_k, choice))
    for choice, what in (
        ("first", "Takes the first among equals."),
        ("last", "Takes the last among equals."),
        ("arbitrary", "Takes any among equals, and gives +0 for -0."),
    )
]
