"""The faults of Arm's model that docs/authority.md records. When one is mended, this says so."""

import pytest

from tvcheck.backends.cpu import Cpu
from tvcheck.backends.tosa import Tosa
from worked_examples import constant, example, ones, tensor

pytestmark = pytest.mark.tools

ZERO = constant("int8", 0)
INVALID = {
    "table": ([ones("int8", 2), constant("int8", *[0] * 256)], ones("int8", 3), {}),
    "scatter": (
        [ones("int8", 1, 2, 1), tensor("int32", [[0]], name="indices"), ones("int8", 1, 1, 1)],
        ones("int8", 1, 3, 1),
        {},
    ),
    "matmul": (
        [ones("int8", 2, 1, 1), ones("int8", 1, 1, 1), ZERO, ZERO],
        ones("int32", 2, 1, 1),
        {},
    ),
    "dim": ([ones("int8", 2)], ones("shape", 2), {"axis": 0}),
}


@pytest.mark.parametrize("op", INVALID)
def test_the_model_accepts_a_node_that_tosa_forbids(op):
    inputs, output, attrs = INVALID[op]
    node = example(op, inputs, output, **attrs).node
    assert Tosa().infer(node) == [node.outputs[0].shape]
    with pytest.raises(ValueError, match="must"):
        Cpu().infer(node)


def test_the_model_rounds_twice_from_int32_to_bfloat16():
    # The neighbours are 2**24 and 2**24 + 2**17, and this is 1 past the middle.
    cast = example("cast", [tensor("int32", [2**24 + 2**16 + 1])], tensor("bfloat16", [0]))
    assert cast.run(Cpu())[0].item() == 2**24 + 2**17
    assert cast.run(Tosa())[0].item() == 2**24
