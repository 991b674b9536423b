from itertools import permutations

import numpy as np
import pytest

from reference_calls import call, ints
from tvcore.model.types import TYPES
from tvref.kernels import copying
from tvref.undefined import Undefined

DTYPES = [*(TYPES[name].dtype for name in ("float8_e5m2", "bfloat16", "float32")), np.dtype("d")]


@pytest.fixture(params=["small", "large on 1 thread", "large on 3 threads"])
def draw(request, monkeypatch):
    """Draws tensors of any bits, NaN too, that count as small or as large."""
    if request.param != "small":
        monkeypatch.setattr(copying, "_LARGE_BYTES", 2)
        monkeypatch.setattr(copying, "_BYTES_PER_THREAD", 16)
        monkeypatch.setenv("NUMBA_NUM_THREADS", request.param.split()[2])
    random = np.random.default_rng(0)

    def tensors(*shape):
        for dtype in DTYPES:
            yield np.frombuffer(random.bytes(np.prod(shape) * dtype.itemsize), dtype).reshape(shape)

    return tensors


def assert_moved(result, expected):
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    assert result.tobytes() == expected.tobytes()
    assert result.flags.c_contiguous
    assert result.flags.writeable


@pytest.mark.parametrize(
    "shape",
    [(7, 9), (8, 8), (9, 17), (33, 257), (530, 31), (9, 10, 11), (3, 9, 1, 8), (2, 4, 5, 9)],
)
def test_transpose_matches_numpy_for_every_permutation(draw, shape):
    for tensor in draw(*shape):
        for perms in permutations(range(len(shape))):
            assert_moved(call("transpose", tensor, perms=list(perms)), tensor.transpose(perms))


@pytest.mark.parametrize("shape", [(1,), (5, 3, 2), (700, 16), (90, 77), (2, 66001)])
def test_stack_matches_numpy_on_every_axis(draw, shape):
    for parts in draw(3, *shape):
        for axis in range(len(shape) + 1):
            assert_moved(call("stack", *parts, axis=axis), np.stack(parts, axis))


@pytest.mark.parametrize("count", [2, 4, 8, 16, 17, 64])
def test_many_parts_are_stacked_on_the_last_axis_across_several_blocks(draw, count):
    for parts in draw(count, 17001):
        assert_moved(call("stack", *parts, axis=1), np.stack(parts, 1))


def test_a_transpose_whose_rows_are_whole_cache_lines_spans_several_blocks(draw):
    for tensor in draw(576, 2081):
        assert_moved(call("transpose", tensor, perms=[1, 0]), tensor.T)


def test_concat_joins_parts_of_unequal_length(draw):
    for tensor in draw(9, 90, 11):
        for axis in range(3):
            assert_moved(call("concat", *np.split(tensor, [1, 5], axis), axis=axis), tensor)


def test_other_layout_operators_match_numpy(draw):
    for tensor in draw(9, 10, 11):
        assert_moved(call("identity", tensor), tensor)
        assert_moved(call("reshape", tensor, ints(33, 30)), tensor.reshape(33, 30))
        assert_moved(call("reverse", tensor, axis=1), tensor[:, ::-1])
        assert_moved(call("reverse", tensor, axis=2), tensor[:, :, ::-1])
        assert_moved(call("slice", tensor, ints(1, 0, 2), ints(8, 10, 3)), tensor[1:, :, 2:5])
        assert_moved(call("tile", tensor, ints(2, 1, 3)), np.tile(tensor, (2, 1, 3)))
        column = tensor.reshape(-1, 1)
        assert_moved(call("tile", column, ints(2, 9)), np.tile(column, (2, 9)))
        bits = tensor.view(f"u{tensor.itemsize}")
        padded = np.pad(bits, [(1, 0), (0, 2), (3, 4)], constant_values=bits[0, 0, 0])
        result = call("pad", tensor, ints(1, 0, 0, 2, 3, 4), tensor[0, 0, :1])
        assert_moved(result, padded.view(tensor.dtype))


def test_rank_zero_is_reshaped_and_stacked():
    assert call("reshape", [[4]], ints()).tolist() == 4
    assert call("stack", 4, 5, axis=0).tolist() == [4, 5]


VALUES = [[[1, 2], [3, 4], [5, 6]], [[7, 8], [9, 10], [11, 12]]]


def test_gather_picks_rows_within_each_batch():
    result = call("gather", VALUES, np.array([[2, 2], [0, 1]]))
    assert result.tolist() == [[[5, 6], [5, 6]], [[7, 8], [9, 10]]]


def test_scatter_replaces_rows_in_a_copy():
    values = np.float32(VALUES)
    result = call("scatter", values, np.array([[2], [0]]), [[[-1, -2]], [[-3, -4]]])
    assert result.tolist() == [[[1, 2], [3, 4], [-1, -2]], [[-3, -4], [9, 10], [11, 12]]]
    assert values.tolist() == VALUES


@pytest.mark.parametrize("index", [-1, 3])
def test_an_index_outside_the_tensor_is_refused(index):
    indices = np.array([[0], [index]])
    with pytest.raises(Undefined, match="index"):
        call("gather", VALUES, indices)
    with pytest.raises(Undefined, match="index"):
        call("scatter", VALUES, indices, np.zeros((2, 1, 2)))


def test_scatter_refuses_a_repeated_index():
    with pytest.raises(Undefined, match="repeated"):
        call("scatter", VALUES, np.array([[0, 1, 2], [2, 0, 2]]), VALUES)
