"""The floating-point types of the low-bit operators, by name."""

from typing import Any

import ml_dtypes
import numpy as np

FLOATS: dict[str, np.dtype[Any]] = {
    "float32": np.dtype(np.float32),
    "float16": np.dtype(np.float16),
    "bfloat16": np.dtype(ml_dtypes.bfloat16),
    "float4_e2m1": np.dtype(ml_dtypes.float4_e2m1fn),
    "float6_e2m3": np.dtype(ml_dtypes.float6_e2m3fn),
    "float6_e3m2": np.dtype(ml_dtypes.float6_e3m2fn),
    "float8_e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "float8_e5m2": np.dtype(ml_dtypes.float8_e5m2),
    "float8_e8m0": np.dtype(ml_dtypes.float8_e8m0fnu),
}
# Each MX element's fraction bits, least normal exponent and largest value.
ELEMENTS = {
    "float4_e2m1": (1, 0, 6.0),
    "float6_e2m3": (3, 0, 7.5),
    "float6_e3m2": (2, -2, 28.0),
    "float8_e4m3": (3, -6, 448.0),
    "float8_e5m2": (2, -14, 57344.0),
}
