import numpy as np
import pytest

from tvcore.model.types import TYPES
from tvref.bounded import Arithmetic, Bounded
from tvref.operators import attention

BAND = {"scale": 0.5, "softcap": 0.0, "causal": True, "offset": 2, "window": 6}


@pytest.mark.parametrize("mask_shape", [(1, 6), (2, 1), (2, 6)])
@pytest.mark.parametrize("queries_at_once", [1, 4, 31])
def test_blocks_of_queries_on_threads_change_no_bit(monkeypatch, mask_shape, queries_at_once):
    random, arithmetic = np.random.default_rng(0), Arithmetic(TYPES["float16"])
    shapes = (2, 6, 5, 4), (2, 2, 9, 4), (2, 2, 9, 3), (*mask_shape, 5, 9)
    query, key, value, mask = inputs = [random.normal(size=shape).astype("e") for shape in shapes]
    bounded = [Bounded.exactly(each, arithmetic) for each in inputs]
    whole = attention.attention(*bounded, **BAND)

    monkeypatch.setattr(attention, "_SCORES_AT_ONCE", 1)
    monkeypatch.setattr(attention, "_LEAST_QUERIES", queries_at_once)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    blocks = attention.attention(*bounded, **BAND)
    for part in ("value", "low", "high"):
        np.testing.assert_array_equal(getattr(blocks, part), getattr(whole, part))

    scores = query.astype("d") @ key.repeat(3, 1).swapaxes(2, 3) / 2 + mask
    weights = np.triu(np.tril(np.exp(scores), 2), -3)
    expected = weights / weights.sum(3, keepdims=True) @ value.repeat(3, 1)
    np.testing.assert_allclose(blocks.value, expected, atol=1e-12)
