import numpy as np
import pytest

import onnx_tests
from tiny_suites import CHAIN, COUNTER, LOOP
from tvcore.formats import folders
from tvcore.formats.onnx import differences, feeds, to_model
from tvcore.model.case import DataSet
from tvcore.model.types import widen
from worked_examples import OURS, TOSA, bf16, constant, f16, f32, i8, i32, node_of

pytestmark = pytest.mark.tools


def expressible(example):
    try:
        to_model(example.node)
    except NotImplementedError:
        return False
    return not differences(example.node, DataSet("", tuple(example.inputs), ()))


EXAMPLES = {name: each for name, each in (TOSA | OURS).items() if expressible(each)}


def run(subject, inputs):
    return onnx_tests.run(to_model(subject), list(feeds(subject, inputs).values()))


def test_models_give_the_results_worked_out_by_hand():
    ran = set()
    for name, example in EXAMPLES.items():
        if (outputs := run(example.node, example.inputs)) is not None:
            ran.add(example.node.op)
            for found, right in zip(outputs, example.expected, strict=True):
                assert (found.dtype, found.shape) == (right.dtype, right.shape), name
                wide = widen(found), widen(right)
                np.testing.assert_allclose(*wide, rtol=1e-6, atol=1e-6, err_msg=name)
    assert len(ran) > 30


@pytest.mark.parametrize("case", [CHAIN, LOOP], ids=lambda case: case.id)
def test_a_graph_becomes_one_model(case):
    for data in case.data:
        right = [each.value.tolist() for each in folders.outputs(case, data)]
        assert [each.tolist() for each in run(case.subject, data.inputs)] == right


@pytest.mark.parametrize(
    ("subject", "reason"),
    [
        (COUNTER.subject, "no operator for variable"),
        (node_of("mul", [i32([1]), i32([1]), constant("int8", 3)], [i32([0])]), "rounding shift"),
        (node_of("reduce_sum", [i8([1])], [i8([1])], axis=0), "ReduceSum takes no int8"),
    ],
)
def test_what_onnx_cannot_express_is_refused_with_a_reason(subject, reason):
    with pytest.raises(NotImplementedError, match=reason):
        to_model(subject)


def test_a_float_scale_is_only_for_the_runtime():
    node = next(each.node for each in TOSA.values() if each.node.op == "rescale")
    with pytest.raises(NotImplementedError, match="requantises by a float scale"):
        to_model(node)
    assert "QuantizeLinear" in {each.op_type for each in to_model(node, True).graph.node}


@pytest.mark.parametrize(
    ("op", "output", "inside", "outside"),
    [
        ("reduce_max", f32([0]), f32([np.inf]), f32([np.nan])),
        ("cast", i8([0]), f16([-128.5]), f16([127.5])),
        ("cast", bf16([0]), i32([2**24]), i32([2**24 + 1])),
        ("negate", i8([0]), i8([-127]), i8([-128])),
    ],
)
def test_a_difference_applies_only_to_data_that_meets_it(op, output, inside, outside):
    node = node_of(op, [inside], [output])
    met = [differences(node, DataSet("", (each.value,), ())) for each in (inside, outside)]
    assert list(map(len, met)) == [0, 1]
