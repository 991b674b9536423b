"""The accuracy of a TOSA operator, in the terms of Arm's verifier."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.node import Graph, Node
from tvcore.model.types import TYPES, Array, widen

# For these, Arm's model computes a second tensor, from which the verifier takes the bounds.
NEED_BOUNDS = frozenset({"DOT_PRODUCT", "ABS_ERROR", "PRECOMPUTED", "RESCALE_INEXACT"})

_IN_ULPS = {"add", "sub", "mul", "ceil", "floor", "erf", "reciprocal", "rsqrt", "cast"}
_DOT_PRODUCTS = {
    *("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d"),
    *("matmul", "avg_pool2d", "reduce_sum", "fft2d", "rfft2d"),
}
# The verifier takes a data set's number, and tests for bias on the sets from 3 on.
_UNBIASED_SET = 3


def rule(subject: Node | Graph, inputs: Sequence[Array], expected: Expected) -> dict[str, Any]:
    if expected.ties is not None:
        raise NotImplementedError("Arm's verifier allows no choice among tied indices")
    if isinstance(subject, Graph):
        if expected.unit is not None:
            raise NotImplementedError("Arm's verifier has no bound for a chain of inexact nodes")
        return {"mode": "EXACT"}
    if expected.unit is None:
        return {"mode": "EXACT"}
    op, attrs, (near, far) = subject.op, subject.attrs, expected.limit
    if op in _IN_ULPS:
        return _mode("ULP", ulp=far, ulp_lower=near)
    if op in _DOT_PRODUCTS:
        return _mode(
            "DOT_PRODUCT",
            s=_UNBIASED_SET if expected.unbiased else 0,
            ksb=math.ceil(far / 2),
            abs_bound=math.ceil(far),
            # Where variance has no limit, this one follows from the limit on each element.
            variance_error_bound=expected.variance or far * far,
        )
    if op == "pow":
        if ((expected.reference == 0) & ~np.isfinite(expected.units)).any():
            raise NotImplementedError("Arm's bound is NaN for a power that underflows this far")
        return {"mode": "PRECOMPUTED"}
    if op == "reduce_product":
        return _mode("REDUCE_PRODUCT", n=subject.inputs[0].shape[attrs["axis"]])
    if op == "rescale":
        return _mode("RESCALE_INEXACT", unsigned_data=attrs["output_unsigned"])
    if op == "resize":
        largest = float(np.abs(widen(inputs[0])).max())
        if not math.isfinite(largest):
            raise NotImplementedError("Arm's verifier has no bound for resizing an infinity")
        return _mode("MAX_RELATIVE", max=largest, scale=0.006, ulp_bound=20)
    return _mode("ABS_ERROR", **_absolute_error(op, expected.type))


def _mode(name: str, **info: Any) -> dict[str, Any]:
    return {"mode": name, f"{name.lower()}_info": info}


def _absolute_error(op: str, type: str) -> dict[str, Any]:
    base = 3 if type == "float32" else 1
    wave = {"bound_as_magnitude": True, "normal_divisor": 2}
    known: dict[str, dict[str, Any]] = {
        "sigmoid": {},
        "exp": {"base_bound": base},
        "log": {"lower_bound": 0.5},
        "tanh": {"lower_bound": 0.5, "base_bound": 4 * base},
        "cos": wave | {"base_bound": 1},
        "sin": wave | {"base_bound": 2, "max_compare": math.pi * TYPES[type].smallest_normal},
    }
    if op not in known:
        raise NotImplementedError(f"Arm's verifier has no bound for an inexact {op}")
    return known[op]
