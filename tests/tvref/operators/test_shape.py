import numpy as np
import pytest

from reference_calls import call
from tvref.undefined import Undefined

MAX = 2**31 - 1


@pytest.mark.parametrize(
    ("op", "inputs", "expected"),
    [
        ("add_shape", [[1, MAX - 1], [-3, 1]], [-2, MAX]),
        ("add_shape", [[], []], []),
        ("sub_shape", [[1, -1], [3, MAX]], [-2, -MAX - 1]),
        ("mul_shape", [[-65536, 0], [32768, 7]], [-MAX - 1, 0]),
        ("div_floor_shape", [[7, 8, 0], [4, 4, 4]], [1, 2, 0]),
        ("div_ceil_shape", [[7, 8, 0, MAX], [4, 4, 4, MAX]], [2, 2, 0, 1]),
        ("mod_shape", [[7, 8], [4, 4]], [3, 0]),
        ("max_shape", [[1, -5], [2, -6]], [2, -5]),
        ("min_shape", [[1, -5], [2, -6]], [1, -6]),
        ("exp2_shape", [[0, 30]], [1, 2**30]),
        ("log2_floor_shape", [[1, 2, 3, 4, 5, MAX]], [0, 1, 1, 2, 2, 30]),
        ("log2_ceil_shape", [[1, 2, 3, 4, 5, MAX]], [0, 1, 2, 2, 3, 31]),
        ("concat_shape", [[1], [2, 3], [4]], [1, 2, 3, 4]),
        ("slice_shape", [[5, 6, 7, 8], [1], [2]], [6, 7]),
    ],
)
def test_gives_the_values_worked_by_hand(op, inputs, expected):
    result = call(op, *inputs, type="shape")
    assert (result.dtype, result.tolist()) == (np.int64, expected)


@pytest.mark.parametrize(
    ("op", "inputs", "why"),
    [
        ("add_shape", [[MAX], [1]], "overflows"),
        ("sub_shape", [[-2], [MAX]], "overflows"),
        ("mul_shape", [[65536], [32768]], "overflows"),
        ("div_floor_shape", [[-1], [1]], "negative"),
        ("div_ceil_shape", [[1], [0]], "not positive"),
        ("mod_shape", [[1], [-1]], "not positive"),
        ("exp2_shape", [[31]], "0..30"),
        ("exp2_shape", [[-1]], "0..30"),
        ("log2_floor_shape", [[0]], "not positive"),
        ("log2_ceil_shape", [[0]], "not positive"),
    ],
)
def test_refuses_undefined_inputs(op, inputs, why):
    with pytest.raises(Undefined, match=why):
        call(op, *inputs, type="shape")


def test_dim_is_a_shape_of_one_value():
    assert call("dim", np.zeros((2, 5, 3)), axis=1).tolist() == [5]


def test_const_shape_may_be_empty():
    result = call("const_shape", type="shape", values=[])
    assert (result.dtype, result.shape) == (np.int64, (0,))


def test_assert_equal_shape_lets_only_ones_broadcast():
    assert call("assert_equal_shape", [2, 3], [2, 3], type="shape", allow_broadcast=False) == []
    assert call("assert_equal_shape", [1, 3], [2, 1], type="shape", allow_broadcast=True) == []
    for first, allow_broadcast in (([1], False), ([3], True)):
        with pytest.raises(Undefined, match="differ"):
            call("assert_equal_shape", first, [2], type="shape", allow_broadcast=allow_broadcast)
