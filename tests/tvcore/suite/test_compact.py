import numpy as np
import pytest

from tvcore.suite.compact import load, store, store_changes

RNG = np.random.default_rng(0)
NAN_AND_ZEROS = np.array([np.nan, 0.0, -0.0], np.float32)


@pytest.mark.parametrize(
    ("array", "most_bytes"),
    [
        (np.repeat(NAN_AND_ZEROS, 70_000).reshape(7, -1), 30),
        (np.resize(RNG.random(251), (3, 9000)), 8 * 251),
        # A table of 10 by 20, and a byte for each row and each column.
        (RNG.random((10, 20))[RNG.integers(0, 10, (30, 10))][..., RNG.integers(0, 20, 400)], 2300),
        # Rows that differ only in the sign of a zero.
        (np.tile(np.array([[0.0, 1.0, 2.0], [-0.0, 1.0, 2.0]]), (200, 1)), 448),
        (RNG.choice(NAN_AND_ZEROS, 4000), 4012),
        (RNG.choice(RNG.random(1000), 20_000), 48_000),
        (RNG.choice(RNG.random(200).astype(np.float16), 3000), 3400),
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


def test_a_tensor_much_like_another_takes_only_the_room_of_its_changes():
    kept, base = {}, RNG.random((40, 50))
    changed = base.copy()
    changed[3, 7], changed[39, 49] = -0.0, np.nan

    def key_of(tensor):
        kept[key := tensor.tobytes()] = tensor
        return key.hex()

    stored = store_changes(changed, base, key_of)
    assert load(stored, lambda key: kept[bytes.fromhex(key)]).tobytes() == changed.tobytes()
    assert sum(map(len, kept)) == base.nbytes + 2 * (4 + 8)
