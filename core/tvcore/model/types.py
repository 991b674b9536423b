"""Element types. Each is one row of `TYPES`, and other code reads its traits and not its name."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from tvcore.errors import unknown
from tvcore.model.acceptance import has_spare_bits

Array = NDArray[Any]
Shape = tuple[int, ...]


class Codes(NamedTuple):
    """What other formats call a type. A format with no code here lacks the type."""

    c: int = 0  # The `tv_type` of tvrunner.h and of the exec protocol, which is fixed for ever.
    tosa: str = ""
    mlir: str = ""
    onnx: str = ""
    litert: str = ""
    iree: str = ""


_FORMATS = {"c": "tvrunner.h", "mlir": "TOSA", "litert": "LiteRT"}


@dataclass(frozen=True)
class ElementType:
    """A type's traits. `dtype` stores one element; `lowest` and `highest` are finite."""

    name: str
    dtype: np.dtype[Any]
    kind: Literal["bool", "int", "float"]
    bits: int
    lowest: float
    highest: float
    spellings: str  # Its other names, in lower case and with spaces between them.
    codes: Codes
    fraction_bits: int = 0
    smallest_normal: float = 0.0
    # A float overflows to infinity; if it has none, to NaN; and if it has neither, it saturates.
    has_infinity: bool = False
    has_nan: bool = False
    may_flush: bool = False  # Whether a backend may turn its subnormals into zero.

    @cached_property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def is_signed(self) -> bool:
        return self.lowest < 0

    @cached_property
    def is_narrow(self) -> bool:
        """Whether some of the bits that store an element are spare."""
        return 1 < self.bits < 8 * self.dtype.itemsize

    @property
    def middle(self) -> int:
        """The middle of the range, rounded up: the zero point of weights that are given none."""
        return 0 if self.is_signed else 1 << self.bits - 1

    def code(self, format: str) -> Any:
        """Return this type's field of `Codes`. NotImplementedError if the format lacks the type."""
        if not (code := getattr(self.codes, format)):
            title = _FORMATS.get(format, format.upper())
            raise NotImplementedError(f"{title} has no type {self.name}")
        return code

    def spans(self, values: Array) -> Array:
        """Mark the values from `lowest` to `highest`."""
        return (values >= self.lowest) & (values <= self.highest)

    def ulp(self, values: Array) -> Array:
        """Return this float type's spacing at each float64 value: 0 at zero, infinity and NaN."""
        power = binade(values)
        spacing = np.maximum(power, self.smallest_normal) * 2.0**-self.fraction_bits
        return np.where((power > 0) & (power < np.inf), spacing, 0.0)

    def nearest(self, values: Array) -> Array:
        """Round float64 values to this float type's precision in one step, with no overflow."""
        # With a finite spacing, infinity and NaN come through as they are.
        power = np.minimum(np.maximum(binade(values), self.smallest_normal), 2.0**1023)
        spacing = power * 2.0**-self.fraction_bits
        return np.asarray(np.rint(values / spacing) * spacing)


def _integer(
    name: str, dtype: type, bits: int, spellings: str, codes: Codes, symmetric: bool = False
) -> ElementType:
    """Describe an integer type, which has a sign if `dtype` has one."""
    span = 1 << bits
    low, high = (symmetric - span // 2, span // 2 - 1) if np.iinfo(dtype).min else (0, span - 1)
    return ElementType(name, np.dtype(dtype), "int", bits, low, high, spellings, codes)


def _float(
    name: str, dtype: type, spellings: str, codes: Codes, may_flush: bool = False
) -> ElementType:
    """Describe a float type. `dtype` does the rounding, so the traits are read from it."""
    info = ml_dtypes.finfo(dtype)
    infinity, nan = np.array([np.inf, np.nan]).astype(dtype).astype(float).tolist()
    return ElementType(
        name, np.dtype(dtype), "float", info.bits, float(info.min), float(info.max), spellings,
        codes, info.nmant, float(info.smallest_normal), infinity == np.inf, nan != nan, may_flush,
    )  # fmt: skip


_ROWS = (
    ElementType("bool", np.dtype(np.bool_), "bool", 1, 0, 1, "boolean i1",
        Codes(1, "BOOL", "i1", "BOOL", "BOOL", "BOOL_8")),
    _integer("int4", np.int8, 4, "i4",  # TOSA leaves out -8.
        Codes(2, "INT4", "i4", "INT8", "INT4", "INT_4"), symmetric=True),
    _integer("int8", np.int8, 8, "i8", Codes(3, "INT8", "i8", "INT8", "INT8", "INT_8")),
    _integer("uint8", np.uint8, 8, "u8 ui8", Codes(4, onnx="UINT8", litert="UINT8")),
    _integer("int16", np.int16, 16, "i16", Codes(5, "INT16", "i16", "INT16", "INT16", "INT_16")),
    _integer("int32", np.int32, 32, "i32", Codes(6, "INT32", "i32", "INT32", "INT32", "INT_32")),
    _integer("int48", np.int64, 48, "i48", Codes(7, "INT48", "i48", "INT64", "INT64", "INT_64")),
    # TOSA's level 8K holds sizes to 32 bits.
    _integer("shape", np.int64, 32, "", Codes(8, "SHAPE", "index", "INT64", "INT32")),
    _float("float8_e4m3", ml_dtypes.float8_e4m3fn, "fp8e4m3 f8e4m3fn float8e4m3fn float8_e4m3fn",
        Codes(9, "FP8E4M3", "f8E4M3FN", "FLOAT8E4M3FN", "FLOAT8_E4M3FN", "FLOAT_8_E4M3_FN")),
    _float("float8_e5m2", ml_dtypes.float8_e5m2, "fp8e5m2 f8e5m2 float8e5m2",
        Codes(10, "FP8E5M2", "f8E5M2", "FLOAT8E5M2", "FLOAT8_E5M2", "FLOAT_8_E5M2")),
    _float("float16", np.float16, "fp16 f16 half",
        Codes(11, "FP16", "f16", "FLOAT16", "FLOAT16", "FLOAT_16"), may_flush=True),
    _float("bfloat16", ml_dtypes.bfloat16, "bf16",
        Codes(12, "BF16", "bf16", "BFLOAT16", "BFLOAT16", "BFLOAT_16"), may_flush=True),
    _float("float32", np.float32, "fp32 f32 float",
        Codes(13, "FP32", "f32", "FLOAT", "FLOAT32", "FLOAT_32"), may_flush=True),
    _integer("uint4", np.uint8, 4, "u4 ui4", Codes(14, onnx="UINT8")),
    _float("float4_e2m1", ml_dtypes.float4_e2m1fn, "fp4e2m1 f4e2m1fn float4e2m1 float4_e2m1fn",
        Codes(15, onnx="FLOAT4E2M1")),
    _float("float6_e2m3", ml_dtypes.float6_e2m3fn, "fp6e2m3 f6e2m3fn float6_e2m3fn", Codes(16)),
    _float("float6_e3m2", ml_dtypes.float6_e3m2fn, "fp6e3m2 f6e3m2fn float6_e3m2fn", Codes(17)),
    # A power of two: it has no sign and no zero.
    _float("float8_e8m0", ml_dtypes.float8_e8m0fnu, "fp8e8m0 f8e8m0fnu float8e8m0 float8_e8m0fnu",
        Codes(18, onnx="FLOAT8E8M0")),
)  # fmt: skip
TYPES = {row.name: row for row in _ROWS}
_NAMES = {word: row.name for row in _ROWS for word in (row.name, *row.spellings.split())}
_FLOAT_DTYPES = {row.dtype for row in _ROWS if row.is_float} | {np.dtype(np.float64)}
_NARROW_FLOAT_BITS = {row.dtype: row.bits for row in _ROWS if row.is_float and row.is_narrow}


def type_name(word: str) -> str:
    """Return our name for a type, from any spelling (`FP32`, `f32`). Other words are kept."""
    return _NAMES.get(word.lower(), word)


def element_type(name: object) -> ElementType:
    word = str(name)
    if (found := TYPES.get(word) or TYPES.get(type_name(word))) is None:
        raise ValueError(unknown("type", word, TYPES))
    return found


def respelled(value: Any) -> Any:
    """Give the types in a word or a list our names, so that `T == FP32` can be true."""
    if isinstance(value, list | tuple):
        return type(value)(type_name(item) if isinstance(item, str) else item for item in value)
    return type_name(value) if isinstance(value, str) else value


@cache
def file_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the dtype for .npy and safetensors files. One that NumPy lacks goes as its bits."""
    return dtype if dtype.type.__module__ == "numpy" else np.dtype(f"u{dtype.itemsize}")


def binade(values: Array) -> Array:
    """Return the power of two at or below each float64 magnitude, and infinity for NaN."""
    return (values.view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64)


def as_float64(result: Array) -> Array:
    """Return a backend's result as float64. A narrow float with a spare bit set becomes NaN."""
    wide = result.astype(np.float64)
    if bits := _NARROW_FLOAT_BITS.get(result.dtype):
        wide[has_spare_bits(result, bits)] = np.nan
    return wide


def widen(array: Array) -> Array:
    """Return the same values as float64 or int64. Booleans stay as they are."""
    if array.dtype.kind == "b":
        return array
    return array.astype(np.float64 if array.dtype in _FLOAT_DTYPES else np.int64, copy=False)
