"""Backends that are right by TOSA's rules, each in its own way. A failure is a false alarm.

tvcheck SUITE --backend tests/support/right_backends.py:Pairwise
"""

import numpy as np

import right_formulas as formulas
from right_sums import Arithmetic, backward, flush, in_blocks, pairwise
from tvcheck.backends.cpu import Cpu
from tvcore.model.types import TYPES

SUMMING = (
    *("matmul", "conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d"),
    *("avg_pool2d", "reduce_sum", "reduce_product"),
)
FORMULAS = {
    "pow": formulas.pow_from_exp,
    "tanh": formulas.tanh_from_exp,
    "sigmoid": formulas.sigmoid_from_exp,
    "cast": formulas.cast_toward_zero,
    "rescale": formulas.rescale_in_float32,
    "fft2d": formulas.fft_radix_2,
    "rfft2d": formulas.fft_radix_2,
}


def _only_floats(node):
    return all(TYPES[each.type].is_float for each in node.inputs + node.outputs)


class Forward:
    """Sums from the first term to the last. The `cpu` backend does whatever is left."""

    modes = frozenset({"plain"})
    arithmetic = Arithmetic()

    def function(self, node):
        if node.op in SUMMING and _only_floats(node):
            return getattr(self.arithmetic, node.op)

    def prepare(self, node):
        if (function := self.function(node)) is None:
            return Cpu().prepare(node)

        def kernel(inputs, outputs):
            with np.errstate(all="ignore"):
                result = function(node, *(each.astype(np.float64) for each in inputs))
                results = result if isinstance(result, tuple) else (result,)
                for output, values in zip(outputs, results, strict=True):
                    output[...] = np.reshape(values, output.shape).astype(output.dtype)

        return kernel


class Backward(Forward):
    arithmetic = Arithmetic(backward, multiplies_padding=True)


class Pairwise(Forward):
    arithmetic = Arithmetic(pairwise)


class InBlocks(Forward):
    arithmetic = Arithmetic(in_blocks, multiplies_padding=True)


class Fused(Forward):
    arithmetic = Arithmetic(fused=True)


class Formulas(Forward):
    def function(self, node):
        if _only_floats(node) or node.attrs.get("rounding_mode") == "INEXACT_ROUND":
            return FORMULAS.get(node.op)


class FlushInputs(Forward):
    before, after = True, False

    def prepare(self, node):
        inner = super().prepare(node)
        if node.op in ("top_k", "mx_quantize"):  # These must keep subnormals, as must a scale.
            return inner
        flushed = [self.before and operand.name != "scales" for operand in node.inputs]

        def kernel(inputs, outputs):
            inner([flush(x) if f else x for x, f in zip(inputs, flushed, strict=True)], outputs)
            for output in outputs if self.after else ():
                output[...] = flush(output)

        return kernel


class FlushOutputs(FlushInputs):
    before, after = False, True


class FlushAll(FlushInputs):
    """Products and partial sums are flushed too, as on hardware that has no subnormals."""

    before, after = True, True
    arithmetic = Arithmetic(flushes=True, multiplies_padding=True)
