"""The weights of both low-bit products, unpacked into one form."""

from dataclasses import dataclass

import numpy as np

from benchmarks.fused.wrong.family import F16, F32, Array, Attrs

# The elements and bytes of a block.
GGUF_BLOCKS = {
    "Q4_0": (32, 18),
    "Q8_0": (32, 34),
    "Q4_K": (256, 144),
    "Q6_K": (256, 210),
    "MXFP4": (32, 17),
}
MIDDLES = {"uint4": 8, "uint8": 128}
_E2M1 = np.outer([1, -1], [0, 0.5, 1, 1.5, 2, 3, 4, 6]).astype(F32).ravel()


@dataclass(frozen=True)
class Weights:
    """A weight is (code - zero) * scale - minimum, where the last three serve `block` codes.

    All are float32, which holds them exactly.
    """

    codes: Array
    scales: Array
    zeros: Array
    minima: Array
    block: int

    def spread(self, per_block: Array) -> Array:
        """Repeat each block's value for each of its codes."""
        return per_block[:, np.arange(self.codes.shape[1]) // self.block]

    def decoded(self) -> Array:
        """Return the weights in float64."""
        centred = (self.codes - self.spread(self.zeros)).astype(np.float64)
        return centred * self.spread(self.scales) - self.spread(self.minima)


def in_blocks(rows: Array, size: int) -> Array:
    """Reshape [R, K] to [R, blocks, size], filling a short last block with zeros."""
    count = -(-rows.shape[1] // size)
    padded = np.pad(rows, ((0, 0), (0, count * size - rows.shape[1])))
    return padded.reshape(len(rows), count, size)


def joined(blocks: Array, length: int | None = None) -> Array:
    """Flatten all axes but the first, and keep `length` columns."""
    return blocks.reshape(len(blocks), int(np.prod(blocks.shape[1:])))[:, :length]


def half_at(raw: Array, offset: int) -> Array:
    """Read the float16 at a byte offset of each block, as float32 [N, blocks, 1]."""
    return np.ascontiguousarray(raw[..., offset : offset + 2]).view(F16).astype(F32)


def _nibbles(packed: Array, run: int) -> Array:
    """Unpack each run of bytes into its low halves, then its high halves."""
    runs = in_blocks(joined(packed), run)
    return joined(np.concatenate([runs & 15, runs >> 4], -1))


def _six_bit_fields(first: Array, nibbles: Array) -> Array:
    return np.concatenate([first & 63, nibbles | (first >> 6 << 4)], -1)


def unpack_gguf(weight: Array, name: str) -> Weights:
    raw = in_blocks(weight, GGUF_BLOCKS[name][1])
    zero, minima, block = 0, None, 32
    if name == "Q4_0":
        codes, scales, zero = _nibbles(raw[..., 2:], 16), half_at(raw, 0), 8
    elif name == "Q8_0":
        codes, scales = raw[..., 2:].astype(np.int8), half_at(raw, 0)
    elif name == "MXFP4":
        codes, scales = _E2M1[_nibbles(raw[..., 1:], 16)], np.exp2(raw[..., :1] - 127.0)
    elif name == "Q4_K":
        codes = _nibbles(raw[..., 16:], 32)
        scales = half_at(raw, 0) * _six_bit_fields(raw[..., 4:8], raw[..., 12:16] & 15)
        minima = joined(half_at(raw, 2) * _six_bit_fields(raw[..., 8:12], raw[..., 12:16] >> 4))
    else:
        tops = in_blocks(joined(raw[..., 128:192]), 32)
        high = np.concatenate([(tops >> shift) & 3 for shift in (0, 2, 4, 6)], -1)
        codes, zero, block = _nibbles(raw[..., :128], 64) | (joined(high) << 4), 32, 16
        scales = half_at(raw, 208) * raw[..., 192:208].astype(np.int8)
    scales = joined(scales).astype(F32)
    minima = np.zeros_like(scales) if minima is None else minima
    return Weights(joined(codes).astype(F32), scales, np.full_like(scales, zero), minima, block)


def unpack(inputs: list[Array], attrs: Attrs) -> Weights:
    """Unpack the weights of a call of `gguf_matmul` or `block_matmul`."""
    if "format" in attrs:
        return unpack_gguf(inputs[1], attrs["format"])
    scales = inputs[2].astype(F32)
    middle = MIDDLES.get(attrs["input_types"][1], 0)
    zeros = inputs[3].astype(F32) if len(inputs) > 3 else np.full_like(scales, middle)
    return Weights(inputs[1].astype(F32), scales, zeros, np.zeros_like(scales), int(attrs["block"]))
