import os
import subprocess
import sys
from functools import partial
from itertools import product
from math import inf, nan
from pathlib import Path

import numpy as np
import pytest

from reference_calls import assert_same, call, ints
from tvref.kernels.matmul import matmul_bytes
from tvref.undefined import Undefined

# N, H, C, W: around the tile (6 rows, 4 to 64 columns) and the block (256 or 1024 by 256 or 512).
SIZES = [
    *[(2, h, 3, w) for h in (1, 5, 6, 7, 13) for w in (1, 7, 8, 9, 16, 17, 33, 65)],
    *[(1, 7, c, 9) for c in (1, 2, 4, 63, 65, 255, 256, 257, 513, 1024, 1027)],
    *[(2, 13, 2, w) for w in (255, 256, 257, 512, 513, 1030)],
]


def floats(n, h, c, w):
    random = np.random.default_rng([n, h, c, w])
    shapes = (n, h, c), (n, c, w)
    return [np.ldexp(random.normal(size=s), random.integers(-9, 9, s)).astype("f") for s in shapes]


def ascending_sum(a, b):
    total = np.zeros((*a.shape[:2], b.shape[2]))
    for c in range(a.shape[2]):
        total += a[:, :, [c]].astype(np.float64) * b[:, [c]]
    return total


def test_float_matmul_has_the_bits_of_the_ascending_sum():
    for size in SIZES:
        a, b = floats(*size)
        for left, right in ((a, b), (a.astype("d"), b), (a, b.astype("d"))):
            assert_same(call("matmul", left, right, [0], [0]), ascending_sum(a, b))


def test_the_integer_kernel_matches_numpy():
    random = np.random.default_rng(0)
    for (n, h, c, w), types in product(SIZES, product("bB", repeat=2)):
        a, b, zero_points = (random.integers(0, 256, s) for s in ((n, h, c), (n, c, w), 2))
        a, b = a.astype(types[0]), b.astype(types[1])
        a_zp, b_zp = (zp.astype(t).astype(int) for zp, t in zip(zero_points, types, strict=True))
        expected = (a.astype(int) - a_zp) @ (b.astype(int) - b_zp)
        assert_same(matmul_bytes(a, b, int(a_zp), int(b_zp)), expected)


@pytest.mark.parametrize("depth", [33025, 33026])
def test_a_large_product_of_bytes_reaches_the_end_of_int32_but_does_not_pass_it(depth):
    a, b = np.full((1, 8, depth), 127, np.int8), np.full((1, depth, 64), -128, np.int8)
    multiply = partial(call, "matmul", a, b, [-128], [127], type="int8", out="int32")
    if depth * 255**2 <= 2**31:
        assert (multiply() == -depth * 255**2).all()
    else:
        with pytest.raises(Undefined, match="partial sum"):
            multiply()


@pytest.mark.parametrize("threads", ["1", "2", "5"])
def test_large_products_are_right_at_any_thread_count(monkeypatch, threads):
    monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
    a, b = floats(2, 133, 257, 530)
    assert_same(call("matmul", a, b, [0], [0]), ascending_sum(a, b))
    random = np.random.default_rng(1)
    a, b = (random.integers(-128, 128, each.shape, np.int8) for each in (a, b))
    result = call("matmul", a, b, [127], [-128], type="int8", out="int32")
    assert_same(result, (a - np.array([127])) @ (b + np.array([128])))


@pytest.mark.parametrize(
    "features",
    [
        "",  # SSE, which can neither fuse nor multiply bytes.
        pytest.param("avx,avx2,fma", marks=pytest.mark.slow),
        pytest.param("avx,avx2,fma,avx_vnni", marks=pytest.mark.slow),
        pytest.param("avx,avx2,fma,avx512f,avx512bw", marks=pytest.mark.slow),
    ],
)
def test_the_tiles_of_lesser_cpus_give_the_same_bits(tmp_path, features):
    names = features.split(",") if features else []
    if not set(names) <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip("this CPU cannot run them")
    script = """
import test_matrix
test_matrix.test_float_matmul_has_the_bits_of_the_ascending_sum()
test_matrix.test_the_integer_kernel_matches_numpy()
"""
    settings = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_CPU_NAME": "generic"}
    settings["NUMBA_CPU_FEATURES"] = ",".join(f"+{name.replace('_', '')}" for name in names)
    settings["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    result = subprocess.run([sys.executable, "-c", script], env=os.environ | settings)
    assert result.returncode == 0


def test_special_values_stay_in_their_own_rows_and_columns():
    result = call("matmul", [[[inf, 1], [-0.0, -0.0]]], [[[1, 0, 2], [1, 1, nan]]], [0], [0])
    assert_same(result, [[[inf, nan, nan], [0, 0, nan]]])


@pytest.mark.parametrize("type", ["float8_e4m3", "float8_e5m2", "float16", "bfloat16"])
def test_narrow_floats_are_not_rounded(type):
    result = call("matmul", [[[96, 0.125]]], [[[96], [0.125]]], [0], [0], type=type, out="float16")
    assert_same(result, [[[9216 + 1 / 64]]])


def test_int16_sums_reach_the_end_of_48_bits_but_do_not_pass_it():
    def sum_of_squares(count):
        a = np.full((1, 1, count), -32768, np.int16)
        return call("matmul", a, a.reshape(1, -1, 1), [0], [0], type="int16", out="int48")

    assert sum_of_squares(2**17 - 1) == 2**47 - 2**30
    with pytest.raises(Undefined, match="partial sum overflows int48"):
        sum_of_squares(2**17)


def test_products_that_cancel_are_refused_only_if_some_order_overflows():
    def alternating(pairs):  # Products of 127 * 255 and its opposite; 66311 of them fit int32.
        a = np.tile(np.int8([127, -127]), (1, 1, pairs))
        b = np.full((1, 2 * pairs, 1), 127, np.int8)
        return call("matmul", a, b, [0], [-128], type="int8", out="int32")

    assert alternating(66311) == 0
    with pytest.raises(Undefined, match="partial sum"):
        alternating(66312)


def gemmlowp(bias, *requantize, **attrs):
    """Less their zero points, the batches of A are [5, -50] and [0, 1]; B is [[1, 2], [0, -1]]."""
    a, b = np.uint8([[[255, 200]], [[250, 251]]]), np.int8([[[-2, -1], [-3, -4]]])
    return call("gemmlowp", a, b, bias, ints(250), ints(-3), *requantize, type="uint8", **attrs)


def test_gemmlowp_shares_one_b_among_batches_and_adds_the_bias():
    assert_same(gemmlowp(ints(100, -1), out="int32"), [[[105, 59]], [[100, -2]]])


@pytest.mark.parametrize(("mode", "first"), [("SINGLE_ROUND", 36), ("DOUBLE_ROUND", 37)])
def test_gemmlowp_requantises_each_column_and_clamps(mode, first):
    quarter_and_double = ints(1 << 30, 1 << 30), ints(32, 29), ints(10)
    result = gemmlowp(ints(100, -1), *quarter_and_double, rounding_mode=mode, min_val=7, max_val=99)
    assert_same(result, [[[first, 99]], [[35, 7]]])


def test_gemmlowp_refuses_a_bias_that_overflows():
    with pytest.raises(Undefined, match="overflows int32"):
        gemmlowp(ints(2**31 - 5, 0), out="int32")
