"""Derived bounds hold random formulas, run in real float32 and 16-bit arithmetic."""

import ml_dtypes
import numpy as np
import pytest

from tvcore.model.types import TYPES
from tvref.bounded import Ambiguous, Arithmetic, Bounded

SIZE = 24
STEPS = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "square": lambda a, _: a * a,
    "cube": lambda a, _: a**3,
    "scale": lambda a, _: 0.3 * a,
    "exp": lambda a, _: np.exp(a),
    "tanh": lambda a, _: np.tanh(a),
    "cos": lambda a, _: np.cos(a),
    "sqrt": lambda a, _: np.sqrt(abs(a)),
    "log1p": lambda a, _: np.log1p(abs(a)),
    "log": lambda a, _: np.log(a),
    "floor": lambda a, _: np.floor(a),
    "maximum": np.maximum,
    "where": lambda a, b: np.where(a > b, a, -b),
    "transpose": lambda a, _: a.T,
}
SUMS = {
    "sum": lambda a, _: np.broadcast_to(a.sum(-1, keepdims=True), a.shape),
    "mean": lambda a, _: np.broadcast_to(np.mean(a, 0), a.shape),
    "var": lambda a, _: np.broadcast_to(a.var(0), a.shape),
    "cumsum": lambda a, _: a.cumsum(1),
    "matmul": lambda a, b: a @ b,
    "einsum": lambda a, b: np.einsum("ik,jk->ij", a, b),
}


def summed(name, a, b, rng):
    """The same in float32, one term at a time and in a random order."""

    def total(terms):
        return np.add.accumulate(rng.permuted(terms, axis=-1), -1)[..., -1]

    def mean(terms):
        return total(terms) / np.float32(SIZE)

    results = {
        "sum": lambda: total(a)[:, None],
        "mean": lambda: mean(a.T),
        "var": lambda: np.maximum(mean(a.T * a.T) - mean(a.T) ** 2, 0),
        "cumsum": lambda: total(np.where(np.tri(SIZE, dtype=bool), a[:, None], np.float32(0))),
        "matmul": lambda: total(a[:, None] * b.T),
        "einsum": lambda: total(a[:, None] * b),
    }
    return np.broadcast_to(results[name](), a.shape)


def narrowed(values, dtype):
    """Rounded to the type, unless that would overflow or underflow."""
    short = values.astype(dtype).astype(np.float32)
    fits = np.isfinite(short) & (np.abs(values) >= ml_dtypes.finfo(dtype).smallest_normal)
    return np.where(fits, short, values)


def run_formula(type, seed):
    """Yield each step's name, its derived range and what a kernel computed."""
    rng, dtype = np.random.default_rng(seed), TYPES[type].dtype
    arithmetic = Arithmetic(TYPES[type], rounds_every_step=True)
    scales = 10.0 ** rng.choice([0, 0, 0, 1, -2, 2], 2)
    inputs = [(scale * rng.standard_normal((SIZE, SIZE))).astype(dtype) for scale in scales]
    ranges = [Bounded.exactly(x, arithmetic).flushable(2.0**-126) for x in inputs]
    kernel = [x.astype(np.float32) for x in inputs]
    for name in rng.choice([*STEPS, *SUMS], 6):
        i, j = rng.integers(max(len(ranges) - 2, 0), len(ranges)), rng.integers(len(ranges))
        ranges.append((STEPS | SUMS)[name](ranges[i], ranges[j]))
        if name in SUMS:
            result = summed(name, kernel[i], kernel[j], rng)
        else:
            result = STEPS[name](kernel[i], kernel[j])
            is_exact = name in ("floor", "maximum", "where", "transpose")
            result = result if is_exact or rng.random() < 0.2 else narrowed(result, dtype)
        assert result.dtype == np.float32
        kernel.append(result)
        yield name, ranges[-1], result


@pytest.mark.parametrize("type", ["float32", "float16", "bfloat16"])
def test_every_step_of_a_random_formula_lies_within_its_range(type):
    used = []
    for seed in range(200):
        with np.errstate(all="ignore"):
            try:
                steps = list(run_formula(type, seed))
            except Ambiguous:
                continue
            for name, found, actual in steps:
                is_nan = np.isnan(found.low) & np.isnan(actual)
                holds = found.is_open | is_nan | ((found.low <= actual) & (actual <= found.high))
                assert holds.all(), (seed, name)
                shares = np.abs(actual - found.value) / found.radius
                used.append(np.max(shares, where=np.isfinite(shares), initial=0))
    # The ranges would hold if they were infinite, so see that the errors come near them.
    assert len(used) > 1000
    assert np.median(used) > 0.05
