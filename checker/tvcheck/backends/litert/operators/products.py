"""Matrix products and the Fourier transform."""

from dataclasses import replace

from tvcheck.backends.litert.operators.elementwise import clamp
from tvcheck.backends.litert.operators.quantized import scales
from tvcheck.backends.litert.operators.registry import lowers
from tvcheck.backends.litert.tensors import Tensor, apply, constant, crop
from tvcore import Node
from tvcore.model.types import TYPES

_MOST_MATRICES = 16


@lowers("matmul")
def matmul(node: Node, a: Tensor, b: Tensor, a_zp: Tensor, b_zp: Tensor) -> Tensor:
    output = node.outputs[0]
    if a.type == "int8":
        return _sums(_centred(a, a_zp), _centred(b, b_zp))
    if a.type != output.type:
        raise NotImplementedError(f"LiteRT has no product from {a.type} to {output.type}")
    return apply("BATCH_MATMUL", a, b, shape=output.shape)


@lowers("gemmlowp", weights=("B", "bias"))
def gemmlowp(
    node: Node, a: Tensor, b: Tensor, bias: Tensor, a_zp: Tensor, b_zp: Tensor, *stage: Tensor
) -> Tensor:
    a, b = _centred(a, a_zp), _centred(b, b_zp)
    if not stage:
        return apply("ADD", _sums(_recoded(a, "int8"), _recoded(b, "int8")), bias)
    multiplier, shift, output_zp = stage
    factors, zero_point = scales(multiplier, shift), output_zp.array.item()
    traits, limits = TYPES[a.type], (node.attrs["min_val"], node.attrs["max_val"])
    activation = {(traits.lowest, traits.highest): "NONE", (zero_point, traits.highest): "RELU"}
    # One operator has one matrix of weights, so batches that do not share it go one by one.
    if b.shape[0] > _MOST_MATRICES:
        raise NotImplementedError("FULLY_CONNECTED has one matrix of weights, and these are many")
    batches = [
        _fully_connected(
            crop(a, (number, 0, 0), (a.shape[0] // b.shape[0], *a.shape[1:])),
            constant(matrix.T, b.type).quantised(*factors, zero_point=b.zero_point),
            bias.quantised(*factors),
            zero_point,
            activation.get(limits, "NONE"),
        )
        for number, matrix in enumerate(b.array)
    ]
    result = batches[0]
    if len(batches) > 1:
        result = apply("CONCATENATION", *batches, shape=node.outputs[0].shape, axis=0)
    return result if limits in activation else clamp(node, result)


def _fully_connected(
    x: Tensor, weights: Tensor, bias: Tensor, zero_point: int, activation: str
) -> Tensor:
    # int8 weights have no zero point, and uint8 weights have one scale.
    per_column = len(weights.scales) > 1
    type = "int8" if per_column or (weights.type, weights.zero_point) == ("int8", 0) else "uint8"
    if per_column and (weights.type, weights.zero_point) != ("int8", 0):
        raise NotImplementedError("LiteRT scales columns only of int8 weights with no zero point")
    product = apply(
        "FULLY_CONNECTED",
        _recoded(x, type),
        _recoded(weights, type),
        bias,
        shape=(*x.shape[:2], weights.shape[0]),
        keepNumDims=True,
        fusedActivationFunction=activation,
    )
    return _recoded(product.quantised(1, zero_point=zero_point + _step(x.type, type)), x.type)


def _centred(x: Tensor, zero_point: Tensor) -> Tensor:
    return x.quantised(1, zero_point=zero_point.array.item())


def _step(source: str, target: str) -> int:
    return int(TYPES[target].lowest - TYPES[source].lowest)


def _recoded(x: Tensor, type: str) -> Tensor:
    """Convert to the other 8-bit type, keeping the real numbers."""
    if x.type == type:
        return x
    zero_point = x.zero_point + _step(x.type, type)
    recoded = apply("QUANTIZE", x, type=type).quantised(*x.scales, zero_point=zero_point)
    return replace(recoded, converts=True)


def _sums(a: Tensor, b: Tensor) -> Tensor:
    return apply("BATCH_MATMUL", a, b, shape=(*a.shape[:2], b.shape[2]), type="int32")


@lowers("rfft2d")
def rfft2d(node: Node, x: Tensor) -> tuple[Tensor, Tensor]:
    shape = node.outputs[0].shape
    spectrum = apply("RFFT2D", x, constant(x.shape[1:]), shape=shape, type="complex64")
    return apply("REAL", spectrum, type=x.type), apply("IMAG", spectrum, type=x.type)
