"""Valid calls of the low-bit operators, from which witnesses are made."""

from typing import Any

import numpy as np

from benchmarks.fused.wrong.family import F16, Array, Case
from benchmarks.low_bit.floats import FLOATS
from benchmarks.low_bit.weights import GGUF_BLOCKS, joined

_HALF_OFFSETS = {"Q4_0": [0], "Q8_0": [0], "Q4_K": [0, 2], "Q6_K": [208], "MXFP4": []}
# The types of the weights and the scales; None stands for the input's type.
BLOCK_FORMATS = {
    "uint4": ("uint4", None),
    "uint8": ("uint8", None),
    "mxfp4": ("float4_e2m1", "float8_e8m0"),
    "mxfp8": ("float8_e4m3", "float8_e8m0"),
    "nvfp4": ("float4_e2m1", "float8_e4m3"),
    "fp8": ("float8_e4m3", "float32"),
}


def github(path: str) -> str:
    return f"https://github.com/{path}"


def noise(*shape: int) -> Array:
    return np.random.default_rng(0).standard_normal(shape)


def edited(case: Case, *edits: tuple[int, Any, Any]) -> Case:
    """Apply edits, each an input's position, an index into it and the new value."""
    for position, index, value in edits:
        case[0][position][index] = value
    return case


def only(case: Case, columns: Any) -> Case:
    """Zero the other activations, so that their rounding cannot hide a fault."""
    kept = case[0][0][:, columns].copy()
    return edited(case, (0, ..., 0), (0, np.s_[:, columns], kept))


def gguf(name: str, m: int, k: int, n: int, t: str = "float32", scale: float | None = None) -> Case:
    """Make a call with random bytes. `scale` sets each block's first float16, or exponent byte."""
    rng = np.random.default_rng(1)
    length, size = GGUF_BLOCKS[name]
    raw = rng.integers(0, 256, (n, k // length, size), np.uint8)
    for position, offset in enumerate(_HALF_OFFSETS[name]):
        halves = rng.uniform(0.002, 0.02, (*raw.shape[:2], 1)).astype(F16)
        if scale is not None and position == 0:
            halves[...] = scale
        raw[..., offset : offset + 2] = halves.view(np.uint8)
    if name == "MXFP4":
        raw[..., 0] = rng.integers(123, 128, raw.shape[:2]) if scale is None else scale
    attrs = {"format": name, "input_types": [t, "uint8"], "output_types": ["float32"]}
    return [noise(m, k).astype(FLOATS[t]), joined(raw)], attrs


def blocked(
    name: str, m: int, k: int, n: int, t: str = "float32", block: int = 32, zeros: bool = False
) -> Case:
    """Make a call of `block_matmul`. `block` and `zeros` apply only to integer weights."""
    rng = np.random.default_rng(2)
    weight_type, scale_type = BLOCK_FORMATS[name]
    block = {"mxfp4": 32, "mxfp8": 32, "nvfp4": 16, "fp8": 128}.get(name, block)
    scales = np.exp2(rng.uniform(-5, 0, (n, -(-k // block)))).astype(FLOATS[scale_type or t])
    types = [t, weight_type, scale_type or t]
    inputs: list[Array] = [noise(m, k).astype(FLOATS[t])]
    if scale_type:
        inputs += [rng.uniform(-6, 6, (n, k)).astype(FLOATS[weight_type]), scales]
    else:
        top = 16 if name == "uint4" else 256
        inputs += [rng.integers(0, top, (n, k), np.uint8), scales]
        if zeros:
            inputs.append(rng.integers(0, top, scales.shape, np.uint8))
            types.append(weight_type)
    return inputs, {"block": block, "input_types": types, "output_types": [t]}


def conv(
    shape: tuple[int, int, int, int],
    filters: tuple[int, int, int],
    t: str = "int8",
    shift: int | None = None,
    **attrs: Any,
) -> Case:
    """Make a call with `filters` as (OC, KH, KW). A given `shift` is for the whole tensor."""
    rng = np.random.default_rng(3)
    limits, channels = np.iinfo(t), filters[0]
    middle = limits.min + 128
    weight = rng.integers(-127, 128, (*filters, shape[3] // attrs.get("groups", 1)), np.int8)
    usual = 38 + weight[0].size.bit_length() // 2
    multipliers = rng.integers(2**30, 2**31, channels) if shift is None else np.array([2**30])
    shifts = usual + np.arange(channels) % 3 if shift is None else np.array([shift])
    inputs = [
        rng.integers(limits.min, limits.max + 1, shape).astype(t),
        weight,
        rng.integers(-999, 999, channels, np.int32),
        np.array([middle + 40], t),
        multipliers.astype(np.int32),
        shifts.astype(np.int8),
        np.array([middle - 3], t),
    ]
    return inputs, {
        "groups": 1,
        "pad": [0, 0, 0, 0],
        "stride": [1, 1],
        "dilation": [1, 1],
        "rounding_mode": "SINGLE_ROUND",
        "min_val": limits.min,
        "max_val": limits.max,
        "input_types": [t, "int8", "int32", t, "int32", "int8", t],
        "output_types": [t],
    } | attrs


def logits(rows: Any, scale: float) -> Case:
    attrs = {"input_scale": scale, "input_types": ["int8"], "output_types": ["int8"]}
    return [np.array(rows).astype(np.int8)], attrs


def mx(values: Any, element: str, rule: str = "FLOOR", t: str = "float32") -> Case:
    """Make a call of `mx_quantize`, filling the last block with zeros."""
    rows = np.atleast_2d(np.array(values, np.float64))
    rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 32)))
    attrs = {"scale_rule": rule, "input_types": [t], "output_types": [element, "float8_e8m0"]}
    return [rows.astype(FLOATS[t])], attrs
