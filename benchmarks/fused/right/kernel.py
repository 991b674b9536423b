"""Kernels made of an operator's body and an arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np

from benchmarks.fused.right.arithmetic import Arithmetic, Drop
from benchmarks.fused.right.styles import Style
from benchmarks.fused.right.sums import Array

Attrs = dict[str, Any]
# Takes an arithmetic, the attributes, the inputs widened to float32, and options by keyword.
Body = Callable[..., Array]

FLOATS = (np.float32, np.float16, ml_dtypes.bfloat16)
# For TOSA's narrower floats, the inputs do not settle the result's type.
OTHER_TYPES = {"cumsum": (*FLOATS, np.int32), "matmul": (np.float32,), "conv2d": (np.float32,)}
DROPS = [Drop("first", 1), Drop("middle", 1), Drop("last", 1), Drop("middle", 1024)]


@dataclass(frozen=True)
class RightKernel:
    """A kernel for one operator, which is right if `precision` is declared.

    `run` raises NotImplementedError for a type that it lacks: TOSA's operators take only float32.
    """

    name: str
    op: str
    what: str
    precision: str | None
    run: Callable[[list[Array], Attrs], list[Array]]


@dataclass(frozen=True)
class Recipe:
    """A body for an operator, in a style. `variant` and `what` describe the body's `options`."""

    op: str
    body: Body
    style: Style
    variant: str = ""
    what: str = ""
    options: dict[str, Any] | None = None

    def kernel(self, drop: Drop | None = None) -> RightKernel:
        """Make the kernel, or its wrong twin that leaves out a term."""
        name = "_".join(filter(None, (self.op, self.variant, self.style.name)))
        what = (
            f"{self.what}, with {self.style.what}" if self.what else f"Runs with {self.style.what}"
        )
        if drop:
            name += f"_drops_{drop.place}" + ("_if_long" if drop.least > 1 else "")
            what += f", but leaves out the {drop.place} term of its long sum"
            what += f" if that has {drop.least:,} terms or more" if drop.least > 1 else ""
        run = partial(self._run, replace(self.style.arithmetic, drop=drop))
        return RightKernel(name, self.op, what + ".", self.style.precision, run)

    def _run(self, fp: Arithmetic, inputs: list[Array], attrs: Attrs) -> list[Array]:
        """Run the body. Rounding never excuses an overflow, so such elements are redone plainly."""
        dtype = inputs[0].dtype
        if dtype not in OTHER_TYPES.get(self.op, FLOATS):
            raise NotImplementedError(f"{self.op} of {dtype}")
        if fp.half and dtype != np.float16:
            fp = Arithmetic()
        # A NumPy float64 would widen the steps that it enters.
        attrs = {
            name: float(value) if isinstance(value, np.floating) else value
            for name, value in attrs.items()
        }
        with np.errstate(all="ignore"):
            result = _compute(partial(self.body, **self.options or {}), fp, inputs, attrs)
            spoilt = ~np.isfinite(result)
            if spoilt.any() and self.style.precision != "winograd":
                plain = _compute(self.body, Arithmetic(drop=fp.drop), inputs, attrs)
                np.copyto(result, plain, where=spoilt & np.isfinite(plain))
        return [result if inputs[0].ndim else result.reshape(())]


def _compute(body: Body, fp: Arithmetic, inputs: list[Array], attrs: Attrs) -> Array:
    dtype = inputs[0].dtype
    fp = replace(fp, dtype=dtype)
    # A fourth input is a mask, which may hold -inf even under `finite`, or else a zero point.
    loaded = [*map(fp.load, inputs[:3]), *map(replace(fp, finite=False).load, inputs[3:])]
    return np.ascontiguousarray(fp.store(body(fp, attrs, *loaded), dtype))
