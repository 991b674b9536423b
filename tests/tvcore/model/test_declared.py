"""What `finite` leaves open, and which stored bound a set of declarations chooses."""

from dataclasses import replace

import numpy as np
import pytest

from declared_cases import SMALL, TOP_K
from tiny_suites import CHAIN, array, exact, operand
from tvcore import Node
from tvcore.errors import UserError
from tvcore.model.case import Case, DataSet
from tvcore.model.declared import data_under, is_left_open
from tvcore.model.expected import Expected
from tvcore.model.precision import read_declarations

INF, NAN = np.inf, np.nan


def case_of(expected, **inputs):
    operands = tuple(operand(name, [len(values)], "float32") for name, values in inputs.items())
    node = Node("op", {}, operands, (operand("y", expected.value.shape, expected.type),))
    arrays = tuple(array(values, "float32") for values in inputs.values())
    return Case("op/y", node, {}, (), (DataSet("data", arrays, (expected,)),))


def accepts_seven(case, *declarations):
    """Which elements of the last output may be 7, which is right for none."""
    expected = data_under(declarations, case, case.data[0]).outputs[-1]
    return expected.accepts(np.full(expected.value.shape, 7, expected.type)).tolist()


@pytest.mark.parametrize(
    ("inputs", "is_open"),
    [
        ({"x": [1, 2]}, False),
        ({"x": [1, NAN]}, True),
        ({"x": [1], "z": [-INF]}, True),
        ({"x": [1], "mask": [0, -INF]}, False),
        ({"mask": [INF]}, True),
        ({"mask": [NAN]}, True),
    ],
)
def test_a_special_input_opens_the_whole_data_set(inputs, is_open):
    case = case_of(exact([1, 2]), **inputs)
    assert accepts_seven(case, "finite") == accepts_seven(case, "op=finite") == [is_open] * 2
    assert is_left_open(["finite"], case, case.data[0]) == is_open
    assert accepts_seven(case, "other=finite", "tf32") == [False] * 2


def test_a_special_result_opens_its_own_element():
    # float16 ends at 65504, and an ulp there is 32.
    expected = Expected("y", "float16", np.array([1, NAN, -INF, 65400, 65500, 1e6]), "ulp")
    case = case_of(expected, x=[1])
    assert accepts_seven(case, "finite") == [False, True, True, False, True, True]
    assert not is_left_open(["finite"], case, case.data[0])


def test_a_result_that_flushing_makes_infinite_is_open():
    flushed = exact([1, INF], "float32")
    case = case_of(replace(exact([1, 1e38], "float32"), flushed=flushed), x=[1, 1e-38])
    assert accepts_seven(case, "finite") == [False, True]


def test_results_that_are_all_special_show_nothing():
    case = case_of(exact([INF, NAN], "float32"), x=[0, -1])
    assert is_left_open(["finite"], case, case.data[0])


def test_a_special_tensor_in_a_graph_opens_all_but_its_shapes():
    data = CHAIN.data[0]
    overflow = exact([INF, 1], "float32", "sum")
    case = replace(CHAIN, data=(replace(data, outputs=(overflow, *data.outputs[1:])),))
    assert accepts_seven(CHAIN, "finite") == accepts_seven(case, "exp=finite") == [False] * 2
    assert accepts_seven(case, "finite") == accepts_seven(case, "add=finite") == [True] * 2
    assert data_under(["finite"], case, case.data[0]).outputs[1] is data.outputs[1]


def test_only_the_names_that_bear_on_a_case_choose_its_bound():
    case = SMALL[0]  # The result is 3, within 1 under tf32 and within 8 under bfloat16.
    assert accepts_seven(case, "tf32", "half") == accepts_seven(case, "sub=bfloat16") == [False]
    assert accepts_seven(case, "add=bfloat16", "sub=tf32", "finite") == [True]
    assert data_under(["tf32", "finite"], TOP_K, TOP_K.data[0]) is TOP_K.data[0]


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("tf23", 'did you mean "tf32"'),
        ("=tf32", "names no operator"),
        ("graph=tf32", "no operator"),
    ],
)
def test_a_wrong_declaration_is_refused(word, message):
    with pytest.raises(UserError, match=message):
        read_declarations([word])
