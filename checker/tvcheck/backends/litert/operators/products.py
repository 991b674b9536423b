"""Matrix products and the Fourier transform."""

from tvcheck.backends.litert.operators.quantized import (
    centred,
    clamped,
    fused_activation,
    recoded,
    scales,
    to_output,
)
from tvcheck.backends.litert.operators.registry import lowers
from tvcheck.backends.litert.tensors import Tensor, apply, constant, crop
from tvcore import Node

_MOST_MATRICES = 16


@lowers("matmul")
def matmul(node: Node, a: Tensor, b: Tensor, a_zp: Tensor, b_zp: Tensor) -> Tensor:
    output = node.outputs[0]
    if a.type == "int8":
        return _sums(centred(a, a_zp), centred(b, b_zp))
    if a.type != output.type:
        raise NotImplementedError(f"LiteRT has no product from {a.type} to {output.type}")
    return apply("BATCH_MATMUL", a, b, shape=output.shape)


@lowers("gemmlowp", weights=("B", "bias"))
def gemmlowp(
    node: Node, a: Tensor, b: Tensor, bias: Tensor, a_zp: Tensor, b_zp: Tensor, *stage: Tensor
) -> Tensor:
    a, b = centred(a, a_zp), centred(b, b_zp)
    if not stage:
        return apply("ADD", _sums(recoded(a, "int8"), recoded(b, "int8")), bias)
    multiplier, shift, output_zp = stage
    factors, zero_point = scales(multiplier, shift), output_zp.array.item()
    # One operator has one matrix of weights, so batches that do not share it go one by one.
    if b.shape[0] > _MOST_MATRICES:
        raise NotImplementedError("FULLY_CONNECTED has one matrix of weights, and these are many")
    batches = [
        _fully_connected(
            crop(a, (number, 0, 0), (a.shape[0] // b.shape[0], *a.shape[1:])),
            constant(matrix.T, b.type).quantised(*factors, zero_point=b.zero_point),
            bias.quantised(*factors),
            zero_point,
            fused_activation(node) or "NONE",
        )
        for number, matrix in enumerate(b.array)
    ]
    result = batches[0]
    if len(batches) > 1:
        result = apply("CONCATENATION", *batches, shape=node.outputs[0].shape, axis=0)
    return clamped(node, result)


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
        recoded(x, type),
        recoded(weights, type),
        bias,
        shape=(*x.shape[:2], weights.shape[0]),
        keepNumDims=True,
        fusedActivationFunction=activation,
    )
    return to_output(product, x.type, zero_point)


def _sums(a: Tensor, b: Tensor) -> Tensor:
    return apply("BATCH_MATMUL", a, b, shape=(*a.shape[:2], b.shape[2]), type="int32")


@lowers("rfft2d")
def rfft2d(node: Node, x: Tensor) -> tuple[Tensor, Tensor]:
    shape = node.outputs[0].shape
    spectrum = apply("RFFT2D", x, constant(x.shape[1:]), shape=shape, type="complex64")
    return apply("REAL", spectrum, type=x.type), apply("IMAG", spectrum, type=x.type)
