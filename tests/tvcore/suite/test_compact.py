import numpy as np
import pytest

from tvcore.suite.compact import PERIOD, load, store

RNG = np.random.default_rng(0)
NAN_AND_ZEROS = np.array([np.nan, 0.0, -0.0], np.float32)


@pytest.mark.parametrize(
    ("array", "most_bytes"),
    [
        (np.repeat(NAN_AND_ZEROS, 70_000).reshape(7, -1), 30),
        (np.resize(RNG.random(PERIOD), (3, 9000)), 8 * PERIOD),
        (RNG.choice(NAN_AND_ZEROS, 4000), 4012),
        (RNG.choice(RNG.random(1000), 20_000), 48_000),
        (RNG.random(4000), 32_000),
    ],
)
def test_a_tensor_comes_back_bit_for_bit_from_little_room(array, most_bytes):
    kept = {}

    def key_of(tensor):
        kept[key := str(len(kept))] = tensor
        return key

    back = load(store(array, key_of), kept.__getitem__)
    assert (back.shape, back.dtype, back.tobytes()) == (array.shape, array.dtype, array.tobytes())
    assert sum(tensor.nbytes for tensor in kept.values()) <= most_bytes
