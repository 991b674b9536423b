"""Element types: their names, how they are stored, and their ranges."""

from dataclasses import dataclass
from typing import Any, Literal

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from tvcore.errors import unknown

Array = NDArray[Any]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class ElementType:
    """A logical type. `lowest` and `highest` are its finite extremes."""

    name: str
    dtype: np.dtype[Any]
    kind: Literal["bool", "int", "float"]
    bits: int
    lowest: float
    highest: float
    fraction_bits: int = 0
    smallest_normal: float = 0.0
    has_infinity: bool = False

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def may_flush(self) -> bool:
        """Whether TOSA lets subnormals become zero: for all floats but fp8."""
        return self.is_float and self.bits > 8

    def ulp(self, values: Array) -> Array:
        """The spacing of this float type at each float64 value; 0 at zero, infinity and NaN."""
        power = binade(values)
        spacing = np.maximum(power, self.smallest_normal) * 2.0**-self.fraction_bits
        return np.where((power > 0) & (power < np.inf), spacing, 0.0)


def _integer(name: str, dtype: type, bits: int, lowest: int | None = None) -> ElementType:
    half = 1 << (bits - 1)
    low = -half if lowest is None else lowest
    return ElementType(name, np.dtype(dtype), "int", bits, low, half - 1 if low else 2 * half - 1)


def _float(name: str, dtype: type, has_infinity: bool = True) -> ElementType:
    info = ml_dtypes.finfo(dtype)
    top, normal = float(info.max), float(info.smallest_normal)
    return ElementType(
        name, np.dtype(dtype), "float", info.bits, -top, top, info.nmant, normal, has_infinity
    )


TYPES = {
    each.name: each
    for each in (
        ElementType("bool", np.dtype(np.bool_), "bool", 1, 0, 1),
        _integer("int4", np.int8, 4, lowest=-7),  # TOSA leaves out -8.
        _integer("int8", np.int8, 8),
        _integer("uint8", np.uint8, 8, lowest=0),
        _integer("int16", np.int16, 16),
        _integer("int32", np.int32, 32),
        _integer("int48", np.int64, 48),
        _integer("shape", np.int64, 32),  # Level 8K holds sizes to 32 bits.
        _float("float8_e4m3", ml_dtypes.float8_e4m3fn, has_infinity=False),
        _float("float8_e5m2", ml_dtypes.float8_e5m2),
        _float("float16", np.float16),
        _float("bfloat16", ml_dtypes.bfloat16),
        _float("float32", np.float32),
    )
}

# As TOSA, MLIR, ONNX, NumPy and C name them.
_SPELLINGS = {
    "bool": ("boolean", "i1"),
    "uint8": ("u8", "ui8"),
    "float8_e4m3": ("fp8e4m3", "f8e4m3fn", "float8e4m3fn", "float8_e4m3fn"),
    "float8_e5m2": ("fp8e5m2", "f8e5m2", "float8e5m2"),
    "float16": ("fp16", "f16", "half"),
    "bfloat16": ("bf16",),
    "float32": ("fp32", "f32", "float"),
    **{f"int{bits}": (f"i{bits}",) for bits in (4, 8, 16, 32, 48)},
}
_NAMES = {word: name for name in TYPES for word in (name, *_SPELLINGS.get(name, ()))}

_FLOAT_DTYPES = {each.dtype for each in TYPES.values() if each.is_float} | {np.dtype(np.float64)}


def type_name(word: str) -> str:
    """Our name for a type, from any of its spellings (`FP32`, `f32`). Other words are kept."""
    return _NAMES.get(word.lower(), word)


def element_type(name: object) -> ElementType:
    if (found := TYPES.get(type_name(str(name)))) is None:
        raise ValueError(unknown("type", str(name), TYPES))
    return found


def respelled(value: Any) -> Any:
    """A word or a list of words with our names for types, so that `T == FP32` can be true."""
    if isinstance(value, list | tuple):
        return type(value)(type_name(each) if isinstance(each, str) else each for each in value)
    return type_name(value) if isinstance(value, str) else value


def binade(values: Array) -> Array:
    """The power of two at or below each float64 magnitude; infinity for NaN."""
    return (values.view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64)


def widen(array: Array) -> Array:
    """The same values as float64 or int64. Booleans stay as they are."""
    if array.dtype == np.bool_:
        return array
    return array.astype(np.float64 if array.dtype in _FLOAT_DTYPES else np.int64, copy=False)
