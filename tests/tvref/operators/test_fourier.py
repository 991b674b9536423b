from math import inf, nan, sqrt

import numpy as np
import pytest

from reference_calls import assert_same, call

SHAPES = [(1, 1, 1), (2, 2, 1), (3, 4, 16), (2, 32, 8), (1, 1, 2048)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("inverse", [False, True])
def test_fft2d_matches_numpy(shape, inverse):
    real, imaginary = np.random.default_rng(0).normal(size=(2, *shape))
    values = real + 1j * imaginary
    expected = np.fft.ifft2(values, norm="forward") if inverse else np.fft.fft2(values)
    result = call("fft2d", real, imaginary, inverse=inverse)
    np.testing.assert_allclose(result, [expected.real, expected.imag], rtol=0, atol=1e-11)


@pytest.mark.parametrize("shape", SHAPES)
def test_rfft2d_matches_numpy(shape):
    values = np.random.default_rng(1).normal(size=shape)
    expected = np.fft.rfft2(values)
    result = call("rfft2d", values)
    np.testing.assert_allclose(result, [expected.real, expected.imag], rtol=0, atol=1e-11)


def test_coefficients_at_quarter_turns_are_exact():
    impulse = np.eye(16)[None, None, 4]
    real, imaginary = call("fft2d", impulse, 0 * impulse, inverse=False)
    assert_same(real, [[[1, 0, -1, 0] * 4]])
    assert_same(imaginary, [[[0, -1, 0, 1] * 4]])


def test_the_bound_adds_every_term_by_the_magnitude_of_its_coefficient():
    impulse = np.eye(8)[None, None, 1]
    real, imaginary = call("fft2d", impulse, 2 * impulse, inverse=False, bound=True)
    np.testing.assert_allclose(real, [[[1, 3 / sqrt(2), 2, 3 / sqrt(2)] * 2]])
    np.testing.assert_allclose(imaginary, [[[2, 3 / sqrt(2), 1, 3 / sqrt(2)] * 2]])


def test_the_bound_takes_a_zero_coefficient_as_the_smallest_normal():
    assert_same(call("rfft2d", [[[8]]], bound=True), [[[[8]]], [[[2.0**-123]]]])


def test_rfft2d_skips_imaginary_terms_that_are_always_zero_but_fft2d_does_not():
    assert_same(call("rfft2d", [[[inf, 1]]]), [[[[inf, inf]]], [[[0, 0]]]])
    assert_same(call("fft2d", [[[inf]]], [[[1]]], inverse=False), [[[[inf]]], [[[nan]]]])


def test_thread_count_changes_no_bit(monkeypatch):
    real, imaginary = np.random.default_rng(2).normal(size=(2, 1, 32, 64))
    results = []
    for threads in "13":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        results.append(call("fft2d", real, imaginary, inverse=False))
    assert_same(*results)
