import pytest

from operator_table import LISTED
from tvcheck.backends.shape_inference import infer
from tvcheck.backends.shape_inference.rules import RULES
from tvcore.model.interpreter import STRUCTURAL
from worked_examples import INVALID_OURS, INVALID_TOSA, OURS, TOSA, without_output_shapes

EXAMPLES = TOSA | OURS
INVALID = INVALID_TOSA | INVALID_OURS


@pytest.mark.parametrize("name", EXAMPLES)
def test_shapes_are_inferred_whether_or_not_they_are_set(name):
    node, expected = EXAMPLES[name].node, [array.shape for array in EXAMPLES[name].expected]
    assert infer(node) == infer(without_output_shapes(node)) == expected


@pytest.mark.parametrize("reason", INVALID)
def test_an_invalid_node_is_refused_with_its_reason(reason):
    with pytest.raises(ValueError, match=reason):
        infer(INVALID[reason])


def test_every_listed_operator_has_a_rule():
    assert LISTED - STRUCTURAL - RULES.keys() == set()
