"""Other right ways to compute an operator. Each takes the node, and the inputs as float64."""

import numpy as np

from tvcore.model.types import TYPES


def _rounding(node):
    return lambda values: np.asarray(values).astype(node.outputs[0].dtype).astype(np.float64)


def pow_from_exp(node, x, y):
    rounded = _rounding(node)
    return np.exp(rounded(y * rounded(np.log(x))))


def tanh_from_exp(node, x):
    rounded = _rounding(node)
    size = np.minimum(np.abs(x), 10)  # Beyond this the result rounds to 1, and exp may overflow.
    up, down = rounded(np.exp(size)), rounded(np.exp(-size))
    return np.copysign(rounded(up - down) / rounded(up + down), x)


def sigmoid_from_exp(node, x):
    rounded = _rounding(node)
    return 1 / rounded(1 + rounded(np.exp(-x)))


def cast_toward_zero(node, x):
    kind = TYPES[node.outputs[0].type]
    exponent = np.maximum(np.frexp(x)[1] - 1, np.log2(kind.smallest_normal))
    step = 2.0 ** (exponent - kind.fraction_bits)
    return np.trunc(x / step) * step


def rescale_in_float32(node, x, multiplier, shift, input_zp, output_zp):
    if node.attrs["input_unsigned"]:
        x, input_zp = (each % 2 ** TYPES[node.inputs[0].type].bits for each in (x, input_zp))
    scale = (multiplier / 2**shift).astype(np.float32)
    scaled = (x - input_zp).astype(np.float32) * scale + output_zp.astype(np.float32)
    kind = TYPES[node.outputs[0].type]
    return np.clip(np.rint(scaled).astype(np.float64), kind.lowest, kind.highest)


def _radix_2(real, imag, sign):
    """The transform of the last axis, by butterflies in float32."""
    size = real.shape[-1]
    if size == 1:
        return real, imag
    halves = (np.stack([each[..., ::2], each[..., 1::2]]) for each in (real, imag))
    (even_real, odd_real), (even_imag, odd_imag) = _radix_2(*halves, sign)
    angles = sign * 2 * np.pi * np.arange(size // 2) / size
    cos, sin = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
    turned_real, turned_imag = odd_real * cos - odd_imag * sin, odd_real * sin + odd_imag * cos
    return (
        np.concatenate([even_real + turned_real, even_real - turned_real], axis=-1),
        np.concatenate([even_imag + turned_imag, even_imag - turned_imag], axis=-1),
    )


def fft_radix_2(node, real, imag=None):
    parts = real.astype(np.float32), np.float32(np.zeros_like(real) if imag is None else imag)
    for _ in range(2):
        parts = _radix_2(*parts, 1 if node.attrs.get("inverse") else -1)
        parts = [each.swapaxes(1, 2) for each in parts]
    return tuple(each[..., : node.outputs[0].shape[2]] for each in parts)
