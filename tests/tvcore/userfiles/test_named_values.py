"""Named values, and the other conveniences of expressions about a node."""

import pickle
from pathlib import Path

import pytest

from tiny_suites import ADD, ADD_ROW
from tvcore.errors import UserError
from tvcore.userfiles.document import Place
from tvcore.userfiles.node_names import node_names
from tvcore.userfiles.takes import read_takes


def takes(when, let):
    (found,) = read_takes({"op": "add", "when": when, "let": let}, Place(Path("k.yaml")))
    return found


@pytest.mark.parametrize(
    ("when", "let"),
    [
        ("output.rank == 2, (M, N) == (2, 3)", {"M, N": "output.shape"}),
        ("TILES == 2", {"TILES": "ceil_div(N, 2)", "_, _, N": "with_rank(output.shape, 3)"}),
        ("x.shape == [1, 1, 2, 3]", {"x": "with_rank(input1, 4)", "unread": "input1.strides"}),
        ("v99 == 6 << 99", {"v0": "output.size"} | {f"v{n + 1}": f"v{n}+v{n}" for n in range(99)}),
    ],
    ids=["several names", "in any order", "an operand", "each worked out once"],
)
def test_a_condition_reads_named_values(when, let):
    written = takes(when, let)
    decoded = read_takes(written.encode(), Place(Path("suite")))[0]
    for kernel in (written, decoded, pickle.loads(pickle.dumps(written))):
        assert [kernel.admits(case.subject) for case in (ADD, ADD_ROW)] == [True, False]


def test_only_the_values_that_conditions_read_are_encoded():
    assert takes("N > 1", {"N": "output.size", "other": "1"}).encode()["let"] == {
        "N": "output.size"
    }


def test_a_part_of_a_condition_keeps_the_named_values():
    (condition,) = takes("N + 1 > 9", {"N": "output.size"}).when
    assert condition.part(condition.tree.left)(node_names(ADD.subject)) == 7


@pytest.mark.parametrize(
    ("let", "message"),
    [
        ({"a": "b", "b": "a"}, "depends on itself"),
        ({"a": "outptu.size"}, 'in "outptu.size": for add, unknown name "outptu"'),
        ({"a, b, c": "output.shape"}, r"\[2, 3\] is no list of 3 values, for add"),
        ({"a": "input1", "input1": "1"}, '"input1" is taken'),
        ({"a": "1", "a, b": "[1, 2]"}, '"a" already means something'),
        ({"half": "1"}, '"half" already means something'),
        ({"Q4_0": "1"}, '"Q4_0" already means something'),
        ({"a b": "1"}, '"a b" is no name'),
        ({"a": "with_rank(output, 1)"}, "has more than 1 axes"),
        ({"a": "[b, b]", "b": "[0] * 40000"}, "65536 values is the limit"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_mistake_in_a_named_value_is_named(let, message):
    with pytest.raises(UserError, match=message):
        takes("a == 1", let).admits(ADD.subject)
