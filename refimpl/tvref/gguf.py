"""GGUF's blocks of quantised weights: where each field's bits lie, and what the fields mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tvcore.model.types import TYPES, Array, widen


class Bits(NamedTuple):
    """For each element of a field, the byte and the shift at which `width` of its bits lie."""

    byte: Array
    shift: Any
    width: int


@dataclass(frozen=True)
class Format:
    """A weight is `scale * fine_scale * (code - zero_point) - minimum * fine_minimum`.

    `fields` gives each field's type, and its bits from the lowest up. A field with several
    elements in a block shares them out evenly over the weights.
    """

    weights: int
    bytes: int
    zero_point: int
    fields: Mapping[str, tuple[str, tuple[Bits, ...]]]

    def unpack(self, rows: Array) -> dict[str, Array]:
        """Return each field of `rows[N, bytes of a row]`, as `[N, blocks, elements]`."""
        blocks = rows.astype(np.uint8).reshape(len(rows), -1, self.bytes)
        found = {}
        for name, (type, pieces) in self.fields.items():
            dtype, place = TYPES[type].dtype, 0
            bits = np.zeros((*blocks.shape[:2], len(pieces[0].byte)), f"u{dtype.itemsize}")
            for byte, shift, width in pieces:
                part = blocks[..., byte] >> np.asarray(shift, np.uint8) & (1 << width) - 1
                bits |= part.astype(bits.dtype) << place
                place += width
            found[name] = widen(bits.view(dtype))
        return found

    def pack(self, fields: Mapping[str, Array]) -> Array:
        """The inverse of `unpack`. Floats are rounded, and integers cut to their field."""
        blocks = np.zeros((*fields["code"].shape[:2], self.bytes), np.uint8)
        for name, (type, pieces) in self.fields.items():
            dtype, place = TYPES[type].dtype, 0
            bits = fields[name].astype(dtype).view(f"u{dtype.itemsize}")
            for byte, shift, width in pieces:
                part = (bits >> place & (1 << width) - 1).astype(np.uint8)
                for by in set(np.ravel(shift).tolist()):
                    at = slice(None) if isinstance(shift, int) else shift == by
                    blocks[..., byte[at]] |= part[..., at] << by
                place += width
        return blocks.reshape(len(blocks), -1)

    def decode(self, rows: Array) -> tuple[Array, Array]:
        """Return each weight's scaled code, and the offset that is taken from that."""
        fields = self.unpack(rows)
        scales = fields["scale"] * fields.get("fine_scale", 1)
        offsets = scales * self.zero_point
        if "minimum" in fields:
            offsets = fields["minimum"] * fields["fine_minimum"]
        scales, offsets = (
            np.repeat(part, self.weights // part.shape[2], 2).reshape(len(rows), -1)
            for part in (scales, offsets)
        )
        return scales * fields["code"].reshape(scales.shape), offsets


def _half(start: int) -> tuple[str, tuple[Bits, ...]]:
    return "float16", (Bits(np.array([start]), 0, 8), Bits(np.array([start + 1]), 0, 8))


def _nibbles(start: int, count: int, run: int) -> Bits:
    """Each `run` of bytes holds so many codes in its low halves, and the next in its high ones."""
    at = np.arange(count)
    return Bits(start + at // (2 * run) * run + at % run, at // run % 2 * 4, 4)


def _six_bits(start: int, shift: int) -> tuple[str, tuple[Bits, ...]]:
    """Four numbers in the bytes from `start`, and four whose top bits lie above those."""
    at = np.arange(8)
    low = Bits(np.where(at < 4, start + at, 8 + at), at // 4 * shift, 4)
    return "uint8", (low, Bits(start + at % 4, 4 + at // 4 * 2, 2))


_AT = np.arange(256)
FORMATS = {
    "Q4_0": Format(32, 18, 8, {"scale": _half(0), "code": ("uint8", (_nibbles(2, 32, 16),))}),
    "Q8_0": Format(32, 34, 0, {"scale": _half(0), "code": ("int8", (Bits(2 + _AT[:32], 0, 8),))}),
    "Q4_K": Format(256, 144, 0, {
        "scale": _half(0),
        "minimum": _half(2),
        "fine_scale": _six_bits(4, 0),
        "fine_minimum": _six_bits(8, 4),
        "code": ("uint8", (_nibbles(16, 256, 32),)),
    }),
    "Q6_K": Format(256, 210, 32, {
        "scale": _half(208),
        "fine_scale": ("int8", (Bits(192 + _AT[:16], 0, 8),)),
        "code": ("uint8", (
            _nibbles(0, 256, 64), Bits(128 + _AT // 128 * 32 + _AT % 32, _AT // 32 % 4 * 2, 2),
        )),
    }),
    "MXFP4": Format(32, 17, 0, {
        "scale": ("float8_e8m0", (Bits(_AT[:1], 0, 8),)),
        "code": ("float4_e2m1", (_nibbles(1, 32, 16),)),
    }),
}  # fmt: skip
