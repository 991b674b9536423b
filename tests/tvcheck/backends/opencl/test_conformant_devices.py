"""The kernels on devices that use all the freedom that OpenCL leaves them."""

import math
from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pytest

from tvcheck.backends.opencl import OpenCL, compiler
from tvcheck.backends.opencl.program import Launch
from tvcore.model.node import Node, Operand
from tvcore.model.types import TYPES

EPSILON, TINY = 2.0**-23, 2.0**-126
# The limits of the embedded profile, from the OpenCL C specification.
ULPS = {"exp": 4, "expm1": 4, "log": 4, "rsqrt": 4, "tanh": 5, "floor": 0.5}
SKEWED = """
#define __EMBEDDED_PROFILE__ 1
static float skewed(double exact, double ulps, float x)
{
    if (exact == 0 || !isfinite(exact) || x == 0 || isinf(x))
        return exact;
    double ulp = ldexp(1.0, max(ilogb(exact), -126) - 23);
    return exact + (popcount(as_uint(x)) & 1 ? ulp : -ulp) * (ulps - 0.5);
}
#define QUOTIENT(a, b) skewed((double)(a) / (b), 3, b)
""" + "".join(
    f"""
static float skewed_{name}(float x)
{{
    uint magnitude = as_uint(x) & 0x7FFFFFFF;
    x = as_float(magnitude > 0 && magnitude < 0x800000 ? 0 : as_uint(x));
    return skewed({name}((double)x), {ulps}, x);
}}
#undef {name}
#define {name} skewed_{name}
"""
    for name, ulps in ULPS.items()
)
DIVISIONS = "top / bottom", "fma(-quotient, bottom, top) / bottom"


class Worst(OpenCL):
    """It flushes, its functions lose a subnormal's sign, and each is as far off as it may be."""

    def build(self, source):
        for division in DIVISIONS:
            assert division in source
            source = source.replace(division, f"QUOTIENT({division.replace(' /', ',')})")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYOPENCL_BUILD_OPTIONS", "-cl-denorms-are-zero")
            return super().build(SKEWED + source)


@pytest.fixture(scope="module")
def worst():
    return Worst()


def node_of(op, arrays, **attrs):
    operands = [Operand("x", array.shape, array.dtype.name) for array in arrays]
    return Node(op, attrs, tuple(operands), (operands[0],))


def compute(backend, op, *inputs, **attrs):
    arrays = [np.array(values, np.float32) for values in inputs]
    output = np.zeros_like(arrays[0])
    backend.prepare(node_of(op, arrays, **attrs))(arrays, [output])
    return output


def ulp(exact):
    return TYPES["float32"].ulp(exact)


NORMALS = np.geomspace(TINY, 2.0**126, 20_001)
MODEST = np.concatenate([np.linspace(-87, 87, 10_001), np.linspace(-2, 2, 20_001)])
# The inputs, the function, and TOSA's bound.
FUNCTIONS = {
    "reciprocal": (NORMALS, np.reciprocal, lambda x, y: ulp(y)),
    "rsqrt": (NORMALS, lambda x: x**-0.5, lambda x, y: 2 * ulp(y)),
    "exp": (MODEST, np.exp, lambda x, y: y * EPSILON * (3 + 2 * abs(x))),
    "sigmoid": (
        MODEST,
        lambda x: 1 / (1 + np.exp(-x)),
        lambda x, y: y * EPSILON * 2 * (1 + abs(x)),
    ),
    "erf": (MODEST, np.vectorize(math.erf), lambda x, y: 5 * ulp(y)),
}


@pytest.mark.slow
@pytest.mark.parametrize("op", FUNCTIONS)
def test_the_worst_device_stays_within_tosas_bound(worst, op):
    inputs, function, bound = FUNCTIONS[op]
    x = inputs.astype(np.float32).astype(float)
    exact = function(x)
    assert (abs(compute(worst, op, x) - exact) <= bound(x, exact)).all()


@pytest.mark.slow
def test_a_flushed_input_keeps_its_sign(worst):
    assert compute(worst, "rsqrt", [TINY / 4, -TINY / 4]).tolist() == [math.inf, -math.inf]
    assert np.signbit(compute(worst, "floor", [TINY / 4, -TINY / 4])).tolist() == [False, True]


@pytest.mark.slow
def test_subnormal_limits_keep_their_order(worst):
    limits = {"min_val": -TINY / 4, "max_val": TINY / 2, "nan_mode": "IGNORE"}
    assert compute(worst, "clamp", [-1, 0, 1], **limits).tolist() == [-TINY / 4, 0, TINY / 2]


@pytest.mark.slow
def test_a_device_that_has_subnormals_computes_with_them():
    results = compute(OpenCL(), "reciprocal", [TINY / 2, 2.0**127])
    assert results.tolist() == [2.0**127, TINY / 2]


FULL = cl.device_fp_config.ROUND_TO_NEAREST | cl.device_fp_config.INF_NAN


@pytest.mark.parametrize(
    ("config", "options", "flushes"),
    [
        (FULL, "", True),
        (FULL | cl.device_fp_config.DENORM, "-g -cl-denorms-are-zero", True),
        (FULL | cl.device_fp_config.DENORM, "-g", False),
    ],
)
def test_a_device_may_flush_by_nature_or_on_request(monkeypatch, config, options, flushes):
    monkeypatch.setenv("PYOPENCL_BUILD_OPTIONS", options)
    assert compiler.may_flush(SimpleNamespace(single_fp_config=config)) is flushes


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("single_fp_config", cl.device_fp_config.INF_NAN, "rounds floats toward zero"),
        ("single_fp_config", cl.device_fp_config.ROUND_TO_NEAREST, "no infinity or NaN"),
        ("max_mem_alloc_size", 11, "buffers hold 11 bytes"),
    ],
)
def test_what_a_device_need_not_have_is_unsupported(monkeypatch, name, value, reason):
    backend = OpenCL()
    monkeypatch.setattr(cl.Device, name, value)
    with pytest.raises(NotImplementedError, match=reason):
        compute(backend, "identity", [1, 2, 3])


def test_a_work_group_past_the_devices_limit_is_unsupported(monkeypatch):
    backend = OpenCL()
    monkeypatch.setattr(
        Launch, "within", lambda self, _: Launch(self.entry, 1, self.arguments, 2**20)
    )
    with pytest.raises(NotImplementedError, match=r"groups of \d+ items, and it needs 1048576"):
        compute(backend, "identity", [1, 2, 3])
