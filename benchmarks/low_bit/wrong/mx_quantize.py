"""Wrong mx_quantize kernels."""

import numpy as np

from benchmarks.fused.wrong.family import BF16, F16, F32, Array, Attrs, Call, Family
from benchmarks.low_bit.floats import ELEMENTS, FLOATS

from .witnesses import github, mx, noise


class Quantize(Call):
    """A result is the elements [blocks, 32] and the scales' exponents [blocks, 1]."""

    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.x: Array = inputs[0].astype(np.float64).reshape(-1, 32)
        self.peak: Array = np.abs(self.x).max(-1, keepdims=True)
        self.element: str = attrs["output_types"][0]
        self.bits, self.least, self.largest = ELEMENTS[self.element]
        self.ceil: bool = attrs["scale_rule"] == "CEIL"
        self.per_row = self.shape[-1] // 32

    def exponents(self, peak: Array = None) -> Array:
        peak = self.peak if peak is None else peak
        fraction, exponent = np.frexp(peak)
        top_fraction, top_exponent = np.frexp(self.largest)
        wanted = exponent - top_exponent + (self.ceil & (fraction > top_fraction))
        return np.where(peak == 0, -127, np.clip(wanted, -127, 127))

    def scaled(self) -> Array:
        return np.ldexp(self.x, -self.exponents())

    def spacing(self, values: Array) -> Array:
        return np.ldexp(1.0, np.maximum(np.frexp(values)[1] - 1, self.least) - self.bits)

    def rounded(self, values: Array) -> Array:
        held = np.clip(values, -self.largest, self.largest)
        spacing = self.spacing(held)
        return np.rint(held / spacing) * spacing

    def right(self, exponents: Array = None, values: Array = None) -> Array:
        exponents = self.exponents() if exponents is None else exponents
        return self.rounded(np.ldexp(self.x, -exponents) if values is None else values), exponents

    def outputs(self, result: Array) -> list[Array]:
        elements, exponents = result
        scales = (exponents + 127).astype(np.uint8).view(FLOATS["float8_e8m0"])
        return [
            elements.astype(F32).astype(FLOATS[self.element]).reshape(self.shape),
            scales.reshape(*self.shape[:-1], self.per_row),
        ]


MX = Family("mx_quantize", Quantize)
fault = MX.fault


@fault(github("ROCm/aiter/pull/3992"), lambda: mx([6, -0.25], "float4_e2m1"))
def least_tie_rounds_away(c: Quantize) -> Array | None:
    """In float4's chain of comparisons, the tie at 0.25 goes away from zero."""
    if c.element == "float4_e2m1":
        values = c.scaled()
        return c.right(values=np.where(np.abs(values) == 0.25, 2 * values, values))
    return None


@fault(github("tenstorrent/tt-metal/issues/51971"), lambda: mx([4, 0.0625 + 2**-27], "float6_e2m3"))
def subnormal_loses_sticky_bits(c: Quantize) -> Array | None:
    """Bits shifted out of a subnormal element's 24 are lost, so a value past a tie is a tie."""
    unit = 2.0 ** (c.least - 23)
    return c.right(values=np.trunc(c.scaled() / unit) * unit)


@fault(github("openvinotoolkit/openvino/pull/30057"), lambda: mx([256, 17.001], "float8_e4m3"))
def rounds_twice_through_half(c: Quantize) -> Array | None:
    """Float32 reaches float8_e4m3 by way of float16, and so is rounded twice."""
    if c.element == "float8_e4m3" and c.dtype == F32:
        return c.right(values=c.scaled().astype(F16).astype(np.float64))
    return None


@fault(github("ROCm/FlyDSL/pull/590"), lambda: mx([7.9, 1], "float6_e2m3"))
def floor_rounds_peak_first(c: Quantize) -> Array | None:
    """For float6 under FLOOR, the peak is rounded to the element's precision first."""
    if c.element.startswith("float6") and not c.ceil:
        unit = np.ldexp(1.0, np.frexp(c.peak)[1] - 1 - c.bits)
        return c.right(c.exponents(np.rint(c.peak / unit) * unit))
    return None


@fault("modelled: a cast that does not saturate", lambda: mx([-1.9], "float8_e5m2"))
def negative_overflow_is_infinite(c: Quantize) -> Array | None:
    """Float8_e5m2 is clamped only from above, so a negative overflow is infinite."""
    if c.element == "float8_e5m2":
        elements, exponents = c.right()
        return np.where(c.scaled() <= -61440, -np.inf, elements), exponents
    return None


@fault(github("ROCm/aiter/pull/3212"), lambda: mx([28], "float6_e3m2", "CEIL", "bfloat16"))
def ceil_steps_up_at_exact_fit(c: Quantize) -> Array | None:
    """For 16-bit inputs under CEIL, a peak that fits exactly takes the next scale."""
    return c.right(c.exponents(c.peak * (1 + 2.0**-30))) if c.ceil and c.half else None


@fault("modelled: an exponent found by log2", lambda: mx([1024 - 2**-14], "float8_e4m3"))
def logarithm_rounds_up(c: Quantize) -> Array | None:
    """FLOOR uses a float32 logarithm, which rounds up just below a power of two."""
    if not c.ceil:
        logarithm = np.log2(c.peak).astype(F32).astype(np.float64)
        return c.right(c.exponents(np.exp2(np.floor(logarithm))))
    return None


@fault("modelled: a guard against division by zero", lambda: mx([0], "float4_e2m1", "CEIL"))
def zero_block_takes_unit_scale(c: Quantize) -> Array | None:
    """Under CEIL, a block of zeros takes the scale one."""
    return c.right(np.where(c.peak == 0, 0, c.exponents())) if c.ceil else None


@fault("modelled: an early return for underflow", lambda: mx([28, -0.001], "float6_e3m2"))
def underflow_loses_sign(c: Quantize) -> Array | None:
    """A negative value that rounds to a float6 zero loses its sign, though -0 keeps it."""
    if c.element.startswith("float6"):
        elements, exponents = c.right()
        return np.where((elements == 0) & (c.x != 0), 0, elements), exponents
    return None


@fault("modelled: flush-to-zero arithmetic", lambda: mx([2**-128], "float8_e4m3", t="bfloat16"))
def subnormal_bfloat16_flushed(c: Quantize) -> Array | None:
    """Subnormal bfloat16 inputs are flushed when they are scaled."""
    if c.dtype == BF16:
        return c.right(values=c.scaled() * (np.abs(c.x) >= 2.0**-126))
    return None


@fault("modelled: a scale kept normal", lambda: mx([2**-120], "float8_e5m2"))
def least_scale_divides_as_next(c: Quantize) -> Array | None:
    """A block that stores the scale 2^-127 is divided by 2^-126."""
    return c.right(values=np.ldexp(c.x, -np.maximum(c.exponents(), -126)))


@fault(
    "modelled: a reciprocal in the input's type", lambda: mx([0.001], "float8_e4m3", t="float16")
)
def reciprocal_saturates_half(c: Quantize) -> Array | None:
    """For float16 to float8_e4m3, the scale's reciprocal stops at float16's 2^15."""
    if c.dtype == F16 and c.element == "float8_e4m3":
        return c.right(values=np.ldexp(c.x, np.minimum(-c.exponents(), 15)))
    return None


@fault("modelled: a peak reduced in bfloat16", lambda: mx([6.001], "float4_e2m1", "CEIL"))
def ceil_sees_truncated_peak(c: Quantize) -> Array | None:
    """Under CEIL, a float32 peak is cut to its upper 16 bits."""
    if c.ceil and c.dtype == F32:
        cut = (c.peak.astype(F32).view(np.uint32) & np.uint32(0xFFFF0000)).view(F32)
        return c.right(c.exponents(cut))
    return None


@fault(github("vllm-project/vllm/pull/50085"), lambda: mx(noise(130, 160), "float4_e2m1"))
def corner_scale_tile_unwritten(c: Quantize) -> Array | None:
    """Scales are stored in tiles of 128 by 4, and a later tile partial both ways is left zero."""
    rows = len(c.x) // c.per_row
    if rows > 128 and c.per_row % 4:
        elements, exponents = c.right()
        grid = exponents.reshape(rows, c.per_row)
        grid[rows // 128 * 128 :, c.per_row // 4 * 4 :] = -127
        return elements, grid
    return None
