"""Right kernels for gguf_matmul and block_matmul."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from benchmarks.fused.right.kernel import RightKernel
from benchmarks.fused.wrong.family import F16, F32, Array, Attrs
from benchmarks.low_bit.right import arithmetic as fp
from benchmarks.low_bit.weights import Weights, unpack


@dataclass(frozen=True)
class Operands:
    x: Array
    w: Weights
    dtype: np.dtype[Any]
    result_type: np.dtype[Any]

    def decoded(self) -> Array:
        return self.w.decoded().astype(F32)

    def narrowed(self) -> Array:
        """Return the decoded weights, rounded to the input's type."""
        return fp.through(self.decoded(), self.dtype)


Body = Callable[[Operands], Array]
KERNELS: list[RightKernel] = []


def _run(body: Body, inputs: list[Array], attrs: Attrs) -> list[Array]:
    """Run the body. Rounding never excuses an overflow, so such elements are redone plainly."""
    dtype = inputs[0].dtype
    result_type = F32 if "format" in attrs else dtype
    with np.errstate(all="ignore"):
        o = Operands(inputs[0].astype(F32), unpack(inputs, attrs), dtype, result_type)
        result = body(o).astype(result_type)
        spoilt = ~np.isfinite(result)
        if spoilt.any():
            np.copyto(result, (o.x @ o.w.decoded().T).astype(result_type), where=spoilt)
    return [result]


def kernel(precision: str | None = None) -> Callable[[Body], None]:
    """Register a body for both operators, under its own name and docstring."""

    def register(body: Body) -> None:
        for op in ("gguf_matmul", "block_matmul"):
            name, what = f"{op}_{body.__name__}", body.__doc__ or ""
            KERNELS.append(RightKernel(name, op, what, precision, partial(_run, body)))

    return register


@kernel()
def narrow_weights(o: Operands) -> Array:
    """Rounds decoded weights to T, and keeps one running float32 sum."""
    return fp.running(o.x, o.narrowed())


@kernel()
def flushing_split(o: Operands) -> Array:
    """Splits K seven ways, and flushes subnormal activations, float32 weights and results."""
    total = fp.split(fp.flushed(o.x, o.dtype), fp.flushed(o.narrowed()))
    return fp.flushed(total, o.result_type)


@kernel()
def scaled_block_sums(o: Operands) -> Array:
    """Applies scales and minima to each block's sum, and flushes float32 intermediates."""
    return fp.centred_blocks(fp.flushed(o.x, o.dtype), o.w)


@kernel()
def offset_block_sums(o: Operands) -> Array:
    """Sums uncentred codes, and applies zero points and minima to the sums of activations."""
    return fp.offset_blocks(o.x, o.w)


@kernel("int8")
def q8_0(o: Operands) -> Array:
    """Quantises in blocks of 32 with a float16 scale, which may underflow, as ggml's Q8_0 does."""
    return fp.centred_blocks(fp.symmetric(o.x, 32, F16), o.w)


@kernel("int8")
def q8_k(o: Operands) -> Array:
    """Quantises in blocks of 256 with a float32 scale, and sums uncentred codes."""
    return fp.offset_blocks(fp.symmetric(o.x, 256), o.w)


@kernel("int8")
def asymmetric_weight_blocks(o: Operands) -> Array:
    """Quantises with a zero point, in the weight's blocks but at least 32."""
    return fp.offset_blocks(fp.asymmetric(o.x, max(o.w.block, 32)), o.w)


@kernel("int8")
def symmetric_rows(o: Operands) -> Array:
    """Quantises by row, and rounds decoded weights to T."""
    return fp.symmetric(o.x, o.x.shape[1]) @ o.narrowed().T


@kernel("int8")
def asymmetric_rows(o: Operands) -> Array:
    """Quantises by row with a zero point."""
    return fp.centred_blocks(fp.asymmetric(o.x, o.x.shape[1]), o.w)


@kernel("half")
def half_sums(o: Operands) -> Array:
    """Rounds decoded weights to T, and keeps a float16 running sum for float16 inputs."""
    return fp.running(o.x, o.narrowed(), F16 if o.dtype == F16 else F32)


@kernel("tf32")
def tf32_factors(o: Operands) -> Array:
    """Cuts activations and decoded weights to tf32."""
    return fp.cut(o.x, 10) @ fp.cut(o.narrowed(), 10).T


@kernel("bfloat16")
def bfloat16_factors(o: Operands) -> Array:
    """Cuts activations and decoded weights to bfloat16."""
    return fp.cut(o.x, 7) @ fp.cut(o.narrowed(), 7).T
