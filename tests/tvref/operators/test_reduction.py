from math import inf, nan

import pytest

from reference_calls import assert_same, call
from tvref.undefined import Undefined

MAX = 2**31 - 1
ROWS = [[1, nan, 5, nan], [nan, -inf, nan, -inf], [nan] * 4, [-0.0, 0, -1, 0], [2, 7, 7, 1]]


@pytest.mark.parametrize(
    ("op", "nan_mode", "expected"),
    [
        ("argmax", "PROPAGATE", [1, 0, 0, 0, 1]),
        ("argmax", "IGNORE", [2, 1, 0, 0, 1]),
        ("reduce_max", "PROPAGATE", [[nan], [nan], [nan], [-0.0], [7]]),
        ("reduce_max", "IGNORE", [[5], [-inf], [nan], [-0.0], [7]]),
        ("reduce_min", "PROPAGATE", [[nan], [nan], [nan], [-1], [1]]),
        ("reduce_min", "IGNORE", [[1], [-inf], [nan], [-1], [1]]),
    ],
)
def test_extremes_follow_the_nan_mode_and_take_the_first_of_equals(op, nan_mode, expected):
    assert_same(call(op, ROWS, axis=1, nan_mode=nan_mode), expected)


@pytest.mark.parametrize(
    ("op", "type", "values", "expected"),
    [
        ("reduce_all", "bool", [[1, 1, 0], [1, 0, 0]], [[1, 0, 0]]),
        ("reduce_any", "bool", [[1, 1, 0], [1, 0, 0]], [[1, 1, 0]]),
        ("reduce_min", "int8", [[-128, 3], [127, 2]], [[-128, 2]]),
        ("reduce_product", "float16", [[60000, -1], [60000, 0]], [[3.6e9, -0.0]]),
        ("reduce_sum", "float32", [-0.0, -0.0], [0]),
        ("reduce_sum", "int32", [MAX - 1, -MAX - 1, 1], [-1]),
    ],
)
def test_gives_the_values_worked_by_hand(op, type, values, expected):
    assert_same(call(op, values, type=type, axis=0, nan_mode="IGNORE"), expected)


def test_a_float_sum_is_taken_in_ascending_order():
    assert_same(call("reduce_sum", [2.0**53] + [1] * 999, axis=0), [2.0**53])


@pytest.mark.parametrize("values", [[MAX, -5, 1], [-MAX - 1, 5, -1]])
def test_a_sum_that_overflows_in_another_order_is_refused(values):
    with pytest.raises(Undefined, match="partial sum"):
        call("reduce_sum", values, type="int32", axis=0)
