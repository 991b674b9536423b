"""Bitwise operators, look-ups and arithmetic on shapes that take several of LiteRT's operators."""

import numpy as np

from tvcheck.backends.litert.operators.registry import lowers
from tvcheck.backends.litert.tensors import Tensor, apply, cast, constant, reshape
from tvcore import Node


def _stablehlo(op: str, *inputs: Tensor) -> Tensor:
    """Apply a StableHLO operator, after broadcasting its inputs, which it cannot do itself."""
    shape = np.broadcast_shapes(*(tensor.shape for tensor in inputs))
    whole = [
        x if x.shape == shape else apply("BROADCAST_TO", x, constant(shape), shape=shape)
        for x in inputs
    ]
    return apply(f"STABLEHLO_{op}", *whole)


@lowers("bitwise_and", "logical_left_shift")
def only_in_stablehlo(node: Node, a: Tensor, b: Tensor) -> Tensor:
    return _stablehlo("AND" if node.op == "bitwise_and" else "SHIFT_LEFT", a, b)


@lowers("bitwise_or")
def bitwise_or(node: Node, a: Tensor, b: Tensor) -> Tensor:
    # STABLEHLO_OR is in the schema, but has no kernel.
    return apply("BITWISE_XOR", apply("BITWISE_XOR", a, b), _stablehlo("AND", a, b))


@lowers("bitwise_not")
def bitwise_not(node: Node, x: Tensor) -> Tensor:
    return apply("BITWISE_XOR", x, constant(-1, x.type))


@lowers("logical_right_shift")
def logical_right_shift(node: Node, x: Tensor, shift: Tensor) -> Tensor:
    unsigned = [apply("BITCAST", tensor, type=f"u{x.type}") for tensor in (x, shift)]
    return apply("BITCAST", apply("RIGHT_SHIFT", *unsigned), type=x.type)


@lowers("arithmetic_right_shift")
def arithmetic_right_shift(node: Node, x: Tensor, shift: Tensor) -> Tensor:
    shifted = apply("RIGHT_SHIFT", x, shift)
    if not node.attrs["round"]:
        return shifted
    # Add the last bit that was shifted out, if any was. A narrower ADD would be a quantised one.
    x, shift = cast(x, "int32"), cast(shift, "int32")
    any_out = apply("MINIMUM", shift, constant(1))
    last_out = _stablehlo("AND", apply("RIGHT_SHIFT", x, apply("SUB", shift, any_out)), any_out)
    return cast(apply("ADD", cast(shifted, "int32"), last_out), shifted.type)


@lowers("table")
def table(node: Node, x: Tensor, entries: Tensor) -> Tensor:
    def look_up(index: Tensor, offset: int) -> Tensor:
        found = apply("GATHER", entries, apply("ADD", index, constant(offset)), shape=x.shape)
        return cast(found, node.outputs[0].type)

    wide = cast(x, "int32")
    if x.type == "int8":
        return look_up(wide, 128)
    index, fraction = (apply(op, wide, constant(128)) for op in ("FLOOR_DIV", "FLOOR_MOD"))
    below = apply("MUL", look_up(index, 256), apply("SUB", constant(128), fraction))
    return apply("ADD", below, apply("MUL", look_up(index, 257), fraction))


@lowers("div_ceil_shape")
def div_ceil_shape(node: Node, a: Tensor, b: Tensor) -> Tensor:
    return apply("NEG", apply("FLOOR_DIV", apply("NEG", a), b))


@lowers("exp2_shape")
def exp2_shape(node: Node, x: Tensor) -> Tensor:
    return apply("POW", constant(2), x)


@lowers("log2_floor_shape", "log2_ceil_shape")
def log2_shape(node: Node, x: Tensor) -> Tensor:
    """Count the powers of two that each size reaches, or passes."""
    op, first = ("GREATER_EQUAL", 1) if node.op == "log2_floor_shape" else ("GREATER", 0)
    powers = constant([2**exponent for exponent in range(first, 31)])
    reached = apply(op, reshape(x, (*x.shape, 1)), powers, type="bool")
    return apply("SUM", cast(reached, "int32"), constant([1]), shape=x.shape)
