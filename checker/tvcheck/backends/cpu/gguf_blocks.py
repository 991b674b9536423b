"""Decodes GGUF's block formats. Each function turns [blocks, bytes] into [blocks, weights]."""

from collections.abc import Callable

import numpy as np

from tvcheck.backends.shape_inference.low_bit import GGUF_BLOCKS
from tvcore.model.types import TYPES, Array


def floats(raw: Array, type_name: str) -> Array:
    return np.ascontiguousarray(raw).view(TYPES[type_name].dtype).astype(np.float32)


def fields(packed: Array, bits: int, run: int) -> Array:
    """Unpack each `run` of bytes: first the lowest `bits` of all of them, then the next."""
    runs = packed.reshape(len(packed), -1, run)
    fields = [runs >> shift & (1 << bits) - 1 for shift in range(0, 8, bits)]
    return np.asarray(np.concatenate(fields, -1), np.int8).reshape(len(packed), -1)


def _q4_0(blocks: Array) -> Array:
    return np.asarray(floats(blocks[:, :2], "float16") * (fields(blocks[:, 2:], 4, 16) - 8))


def _q8_0(blocks: Array) -> Array:
    return np.asarray(floats(blocks[:, :2], "float16") * blocks[:, 2:].view(np.int8))


def _q4_k(blocks: Array) -> Array:
    """Each 32 weights have a scale and a minimum, of 6 bits each."""

    def six_bits(first_four: Array, nibbles: Array) -> Array:
        last_four = first_four >> 6 << 4 | nibbles
        return np.hstack([first_four & 63, last_four]).repeat(32, 1)

    scales = floats(blocks[:, :2], "float16") * six_bits(blocks[:, 4:8], blocks[:, 12:16] & 15)
    minima = floats(blocks[:, 2:4], "float16") * six_bits(blocks[:, 8:12], blocks[:, 12:16] >> 4)
    return np.asarray(scales * fields(blocks[:, 16:], 4, 32) - minima)


def _q6_k(blocks: Array) -> Array:
    """Each 16 weights have a signed scale. A code's low four and high two bits lie apart."""
    codes = fields(blocks[:, :128], 4, 64) + 16 * fields(blocks[:, 128:192], 2, 32)
    scales = floats(blocks[:, 208:], "float16") * blocks[:, 192:208].view(np.int8)
    return np.asarray(scales.repeat(16, 1) * (codes - 32))


def _mxfp4(blocks: Array) -> Array:
    elements = floats(fields(blocks[:, 1:], 4, 16), "float4_e2m1")
    return np.asarray(floats(blocks[:, :1], "float8_e8m0") * elements)


_DECODERS: dict[str, Callable[[Array], Array]] = {
    "Q4_0": _q4_0,
    "Q8_0": _q8_0,
    "Q4_K": _q4_k,
    "Q6_K": _q6_k,
    "MXFP4": _mxfp4,
}


def decode(rows: Array, format: str) -> Array:
    """Return the float32 weights of each row of bytes."""
    blocks = np.ascontiguousarray(rows).reshape(-1, GGUF_BLOCKS[format].bytes)
    return _DECODERS[format](blocks).reshape(len(rows), -1)
