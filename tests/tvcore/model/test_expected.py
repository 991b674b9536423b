import itertools
import mmap
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from tvcore.model.expected import Expected
from tvcore.model.slabs import SLAB
from tvcore.model.types import TYPES

INF, NAN = np.inf, np.nan


def verdicts(type, dtype, reference, actual, **how):
    value = np.full(len(actual), reference, np.float64 if "unit" in how else dtype)
    return Expected("output", type, value, **how).accepts(np.array(actual, dtype)).tolist()


def half(reference, actual, **how):
    return verdicts("float16", np.float16, reference, actual, **how)


def test_half_an_ulp_admits_both_neighbours_of_a_tie():
    found = half(2049, [2046, 2048, 2050, 2052], unit="ulp", limit=(0.5, 0.5))
    assert found == [False, True, True, False]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_two_limits_point_toward_and_away_from_zero(sign):
    found = half(sign * 1500.25, sign * np.array([1499, 1500, 1501]), unit="ulp", limit=(1.25, 0.5))
    assert found == [True, True, False]


def test_a_range_that_passes_the_largest_value_admits_infinity():
    assert half(65500, [65504, INF, -INF], unit=np.array(10.0)) == [True, True, False]
    assert half(65490, [INF], unit=np.array(10.0)) == [False]
    assert half(70000, [65504, INF], unit="ulp") == [False, True]


def test_nan_needs_nan_of_any_payload():
    assert half(NAN, [NAN, -NAN, 0, INF]) == [True, True, False, False]
    assert half(1, [NAN]) == [False]


def test_a_subnormal_result_may_be_flushed_but_not_in_fp8():
    assert half(2**-20, [0, 2**-20, 2**-19], unit="ulp") == [True, True, False]
    found = verdicts("float8_e4m3", ml_dtypes.float8_e4m3fn, 2**-7, [0, 2**-7], unit="ulp")
    assert found == [False, True]


def test_the_sign_of_zero_counts_only_if_asked():
    assert half(-0.0, [0.0, -0.0], signed_zero=True) == [False, True]
    assert half(-0.0, [0.0, -0.0]) == [True, True]


def test_an_inexact_integer_saturates():
    assert verdicts("int8", np.int8, 300.2, [126, 127], unit=np.array(0.5)) == [False, True]
    assert verdicts("int8", np.int8, 2.5, [1, 2, 3, 4], unit=np.array(0.5))[1:3] == [True, True]


def test_int48_is_compared_in_every_bit():
    assert verdicts("int48", np.int64, 2**46 + 1, [2**46, 2**46 + 1]) == [False, True]


def test_variance_and_bias_are_limited_as_a_whole():
    expected = Expected("y", "float32", np.zeros(1000), np.array(1.0), (9, 9), False, 4.0, True)
    alternating = np.resize(np.float32([1, -1]), 1000)
    assert expected.spread(2 * alternating) is None
    assert "squared" in expected.spread(2.1 * alternating)
    # The mean may be sqrt(10 * 4 / 1000) = 0.2.
    assert expected.spread(alternating + 0.19) is None
    assert "biased" in expected.spread(alternating + 0.21)


@pytest.mark.parametrize("type", ["float32", "float16", "bfloat16", "float8_e4m3", "int8", "int48"])
@pytest.mark.parametrize("unit", ["ulp", 0.0, 0.25, np.inf, np.nan])
@pytest.mark.parametrize(("limit", "signed_zero"), [((0.5, 0.5), False), ((0.0, 2.0), True)])
def test_the_quick_verdict_is_that_of_the_range(type, unit, limit, signed_zero):
    kind = TYPES[type]
    values = [0.0, -0.0, 1.0, 1.25, -1.0625, 1 + 2.0**-24, 2.0**-150, kind.highest, kind.lowest]
    values += [kind.highest + 1, *[np.inf, -np.inf, np.nan] * kind.is_float]
    unit = unit if unit == "ulp" and kind.is_float else np.array(1.0 if unit == "ulp" else unit)
    verdicts = set()
    for right, found in itertools.product(values, repeat=2):
        expected = Expected("output", type, np.array([right], float), unit, limit, signed_zero)
        with np.errstate(all="ignore"):
            actual = np.array([found], float).astype(kind.dtype)
        verdicts.add((expected.accepts_all(actual), expected.accepts(actual).item()))
    assert verdicts <= {(True, True), (False, False)}


def test_a_large_tensor_is_judged_in_every_element():
    shape = (3, 2, SLAB + 5)
    unit = np.array([1.0, 0.25]).reshape(2, 1)
    expected = Expected("output", "float32", np.zeros(shape), unit)
    actual = np.zeros(shape, np.float32)
    actual[:, 0] = 0.5
    assert expected.accepts_all(actual)
    actual[2, 1, -1] = 0.5
    assert not expected.accepts_all(actual)
    assert np.argwhere(~expected.accepts(actual)).tolist() == [[2, 1, SLAB + 4]]


def test_judging_lets_go_of_a_mapped_file(tmp_path):
    def resident():
        """The kilobytes of the file that this process holds."""
        after = Path("/proc/self/smaps").read_text().partition(str(path))[2]
        return int(re.search(r"Rss: *(\d+)", after)[1])

    path, count = tmp_path / "values", 3 << 23
    np.ones(count, np.int8).tofile(path)
    with path.open("rb") as file:
        values = np.ndarray(count, np.int8, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    actual = values.copy()
    assert resident() == count // 1024
    assert Expected("output", "int8", values).accepts_all(actual)
    assert resident() < count // 1024 / 2
    actual[-1] = 2
    assert not Expected("output", "int8", values).accepts_all(actual)
