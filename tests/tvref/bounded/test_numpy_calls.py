"""NumPy as people write it gives the same values on arrays that carry their error."""

import math

import numpy as np
import pytest

from tvcore.model.types import TYPES
from tvref.bounded import Ambiguous, Arithmetic, Bounded, CannotCarry, Precision
from tvref.bounded.steps import rounded
from tvref.bounded.sums import quantum

RNG = np.random.default_rng(0)
X, W = RNG.standard_normal((2, 6, 8)).astype(np.float32)
IDS = np.array([3, 0, 5, 5, 1, 2])
FORMULAS = [
    "x / np.sqrt((x * x).sum(-1, keepdims=True) + 1e-6) * w",
    "(x - x.mean(axis=-1, keepdims=True)) / np.sqrt(np.var(x, -1, keepdims=True) + 1e-5)",
    "x / x.std(0, ddof=1) + np.linalg.norm(w, axis=-1)[:, None] + np.linalg.norm(w)",
    "(e := np.exp(x - np.max(x, axis=1, keepdims=True))) / np.sum(e, axis=1)[..., np.newaxis]",
    "np.log(np.exp(x).sum()) + np.logaddexp(x, w) + np.logaddexp(0, x)",
    "0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))",
    "np.where(x > 0, x, np.expm1(x)) + np.clip(w, -0.5, 0.5) + x.clip(0) + np.maximum(x, 0)",
    "(x > 0) * w + ((x < 1) & (w >= 0) | ~(x != w)) + np.sign(x) * np.abs(w) ** 1.7",
    "(x**2 + 1) ** -0.5 + 2**x + np.power(w, 2) + np.reciprocal(w) + np.hypot(x, w)",
    "np.sin(x) * np.cos(w) + np.tan(x / 4) + np.arctan(x) + np.sinh(w) + np.log2(abs(x))",
    "x @ w.T + np.dot(x, w.T) + np.matmul(x[None], w.transpose())[0] + np.tensordot(x, w, (1, 1))",
    "x @ w[0] + w[:, 0] @ np.outer(x[:, 1], w[:, 2]) + x.dot(w[1]) + x[0] @ w[1]",
    "np.einsum('ij,kj,k->i', x, w, w[:, 0]) + np.einsum('ij->i', x, optimize=True)",
    "np.concatenate([-x[:, 4:], x[:, :4]], axis=-1) * np.stack([w[::2], w[1::2]], 1).reshape(6, 8)",
    "np.hstack(np.split(x, 2, axis=1)[::-1]) + np.roll(np.flip(w, 1), 1, 0) + np.tril(x)",
    "np.pad(x, ((0, 0), (1, 1)))[:, 2:] + np.repeat(w[:3], 2, 0) + np.tile(w[:, :4], (1, 2))",
    "np.swapaxes(x.reshape((2, 3, 8)), 0, 1).flatten() + np.expand_dims(w, 0).squeeze().ravel()",
    "x[ids] + np.take(w, ids, 0) + np.take_along_axis(x, ids[:, None], 1) + W[ids]",
    "x[np.arange(len(x)), ids % 8] * (ids + 1) / ids.sum() + np.cos(ids * 0.37)",
    "np.where(np.arange(8) < ids[:, None], x, -np.inf).max(0, initial=-9) + x.min(0) + x.prod(0)",
    "np.cumsum(x, 1) + w.cumprod(1) + np.sort(x, -1) + np.maximum.accumulate(x, 1)",
    "x.astype(x.dtype).sum(1, dtype=x.dtype) + np.add.reduce(w, 1) + np.diff(x)[:, 0]",
    "np.zeros_like(x) + np.ones_like(w) * np.full_like(x, 2) + np.nan_to_num(x)",
    "x + x.argmax(1)[:, None]",
    "np.round(x * 4).astype(np.int32) / 4 + np.floor(w) + np.isfinite(x) + np.count_nonzero(x)",
    "np.lib.stride_tricks.sliding_window_view(x, 3, 1).mean(-1)",
    "np.convolve(x[0], w[0, :3], 'valid')",
]  # fmt: skip


def carried(values, type="float32", declared=()):
    return Bounded.exactly(values, Arithmetic(TYPES[type], Precision(frozenset(declared)), True))


def evaluate(formula, x, w, ids=IDS):
    with np.errstate(all="ignore"):
        return eval(formula, {"np": np, "math": math, "W": W, "x": x, "w": w, "ids": ids})


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_keeps_its_value_and_gets_a_narrow_range_that_holds_float32(formula):
    found = evaluate(formula, carried(X), carried(W), carried(IDS))
    assert np.allclose(found.value, evaluate(formula, X.astype(float), W.astype(float)), 1e-12)
    actual = evaluate(formula, X, W)
    assert ((found.low <= actual) & (actual <= found.high)).all()
    assert np.median(found.radius) < 2e-4


def test_assignments_reach_the_array_that_a_view_is_of():
    x, out = carried(X), np.zeros_like(carried(X))
    out[:, ::2] = x[:, ::2] * 3
    row = out[0]
    row += 1
    assert out.value[0, :2].tolist() == [float(X[0, 0]) * 3 + 1, 1]
    assert (out.low[0] < out.value[0]).all() and out[1:, 1].is_exact


@pytest.mark.parametrize(
    ("formula", "name"),
    [
        ("np.median(x)", "np.median"),
        ("np.fft.rfft(x)", "np.rfft"),
        ("x.view(np.int64)", "the method view"),
        ("np.asarray(x)", "np.asarray"),
        ("np.vectorize(math.erf)(x)", "np.vectorize"),
        ("math.exp(x[0, 0])", "math"),
        ("x.sum(where=x > 0)", "np.sum with where="),
        ("np.logaddexp.reduce(x)", "np.logaddexp.reduce"),
    ],
)
def test_a_call_that_cannot_carry_a_bound_is_refused_by_name(formula, name):
    with pytest.raises(CannotCarry, match=name):
        evaluate(formula, carried(X), carried(W))


def test_a_comparison_that_rounding_can_turn_allows_both_branches_but_no_index():
    near = carried([0.1, 0.5]) * 3
    chosen = np.where(near > 0.3, 7.0, 1.0)
    assert (chosen.low.tolist(), chosen.high.tolist()) == ([1, 7], [7, 7])
    with pytest.raises(Ambiguous):
        near[near > 0.3]


def test_zeros_cost_a_sum_nothing():
    terms = np.zeros(100_000)
    terms[[0, 5, -1]] = 1.0
    # Three roundings of a sum of 3, each of 2**-24.
    assert carried(terms).sum().radius == pytest.approx(9 * 2.0**-24)
    assert carried(terms, declared=["half"]).sum().radius == pytest.approx(9 * 2.0**-11, 1e-3)


def test_a_square_is_never_negative():
    around_zero = carried([1.0], "bfloat16") * 0.1 - 0.1
    assert (around_zero * around_zero).low == 0 < (around_zero * around_zero).high


def test_tf32_loses_nothing_of_factors_that_it_holds():
    whole, thirds = (carried(np.full((1, 4), v), declared=["tf32"]) for v in (3.0, 1 / 3))
    assert (whole @ whole.T).radius < 36 * 2.0**-20
    assert (whole @ thirds.T).radius == pytest.approx(4 * 2.0**-10, 1e-2)


def test_a_stated_rounding_may_underflow_but_not_overflow():
    found = rounded(Bounded.exactly([2.0**-26, 1e6], Arithmetic(TYPES["float16"])))
    assert found.low.tolist() == [0, 1e6 * (1 - 2.0**-11)]
    assert np.isfinite(found.high).all()


@pytest.mark.parametrize(
    ("values", "power"),
    [
        ([12.0, -40.0, 0.0, np.inf, np.nan], 2),
        ([8.0, -0.5], -1),
        ([1 + 2.0**-52], -52),
        ([0.0], 64),
    ],
)
def test_the_quantum_is_the_largest_power_of_two_that_divides_all(values, power):
    assert quantum(Bounded.exactly(np.array(values), Arithmetic())) == 2.0**power
