"""What the spec language needs to build tensors that are quantised in blocks."""

from typing import Any

import numpy as np

from tvcore.errors import unknown
from tvcore.model.types import TYPES, Array, element_type, widen
from tvref.gguf import FORMATS, Format


def per_block(values: Array, size: int) -> Array:
    """Give each run of `size` along the last axis the value of its first element."""
    return values[..., np.arange(values.shape[-1]) // size * size]


def from_bits(codes: Any, type: str) -> Array:
    """Read the low bits of whole numbers as a type. What is not finite becomes its largest."""
    element = element_type(type)
    bits = np.asarray(codes).astype(np.int64) % (1 << element.bits)
    values = widen(bits.astype(f"u{element.dtype.itemsize}").view(element.dtype))
    return np.where(np.isfinite(values), values, element.highest)


def _format(name: str) -> Format:
    if name not in FORMATS:
        raise ValueError(unknown("format", name, FORMATS))
    return FORMATS[name]


def gguf_block(format: str) -> tuple[int, int]:
    """The weights and the bytes of one block."""
    return _format(format).weights, _format(format).bytes


def gguf(format: str, codes: Array, scales: Any, fine: Any, minima: Any) -> Array:
    """Pack `codes[N, K]`, which are bits, with `scales` and `minima` of `[N, blocks]`.

    `fine[N, K / 16]` holds Q6_K's fine scales, or in turn Q4_K's fine scales and fine minima.
    """
    layout = _format(format)
    rows, depth = codes.shape
    shape = rows, depth // layout.weights, -1
    fine = np.broadcast_to(fine, (rows, depth // 16)).astype(np.int64).reshape(shape)
    fields = {
        "code": from_bits(codes, layout.fields["code"][0]).reshape(shape),
        "scale": np.broadcast_to(scales, shape[:2])[..., None],
        "minimum": np.broadcast_to(minima, shape[:2])[..., None],
        "fine_scale": fine[..., ::2] if "minimum" in layout.fields else fine,
        "fine_minimum": fine[..., 1::2],
    }
    return layout.pack(_within(layout, fields, np.inf))


def gguf_within(format: str, rows: Array, most: float) -> Array:
    """Make the scales and minima of packed rows finite, and at most `most` in magnitude."""
    layout = _format(format)
    return layout.pack(_within(layout, layout.unpack(rows), most))


def _within(layout: Format, fields: dict[str, Array], most: float) -> dict[str, Array]:
    element = TYPES[layout.fields["scale"][0]]
    ends = max(-most, element.lowest), min(most, element.highest)
    scales = {name: fields[name] for name in ("scale", "minimum") if name in fields}
    return fields | {name: np.clip(np.nan_to_num(x), *ends) for name, x in scales.items()}
