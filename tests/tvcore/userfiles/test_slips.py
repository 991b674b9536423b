"""Conditions that Python or YAML would read otherwise than they are meant are refused."""

import re
from pathlib import Path

import numpy as np
import pytest

from tvcore import Node, Operand
from tvcore.errors import UserError
from tvcore.userfiles.built_in_names import ENUMS, MIXED, OF_FIXED_RANK, built_in_operators
from tvcore.userfiles.comparisons import Comparisons
from tvcore.userfiles.document import Item, Place, read_document
from tvcore.userfiles.node_names import node_names
from tvcore.userfiles.scope import Scope
from tvcore.userfiles.spec_sources import built_in_folder, yaml_files
from tvcore.userfiles.takes import read_takes, read_takes_file
from tvgen.language.reading import expression
from tvgen.spec.files import built_in_candidates
from tvgen.spec.loader import load_spec

PLACE = Place(Path("k.yaml"))


def node(op, shape, **attrs):
    zero_point = Operand("zp", (1,), "int8", np.zeros(1, np.int8))
    inputs = Operand("input", shape, "float16"), zero_point
    return Node(op, attrs, inputs, (Operand("output", shape, "float32"),))


WINDOW = {"stride": [1, 1], "pad": [0, 0, 0, 0], "groups": 2, "window": 0, "causal": True}
WINDOW["epsilon"] = float(np.float32(1e-5))
CONV = node("conv2d", (1, 5, 7, 3), **WINDOW, format="Q4_0", activation="NONE", acc_type="FP32")
CONV3D = node("conv3d", (1, 2, 5, 7, 3), stride=[1, 1, 1])
ABS, OWN = node("abs", (4,)), node("blend", (4,), edge="MIRROR", radius=2, stride=[1, 1])


def holds(when, *nodes, let=None, ops=None, **parameters):
    """Whether a kernel takes the first node, after all have been searched for slips."""
    nodes = nodes or (CONV,)
    keys = {"op": ops or [each.op for each in nodes], "when": when, "let": let or {}}
    (takes,) = read_takes(keys, PLACE)
    comparisons = Comparisons(takes.when, takes.ops)
    named = [node_names(each) | parameters for each in nodes]
    for names in named:
        comparisons.see(names, parameters)
    answers = [not takes.unmet_condition(names) for names in named]
    for condition, problem in comparisons.slips():
        condition.fail(problem)
    return answers[0]


@pytest.mark.parametrize(
    ("when", "words"),
    [
        ("output.type == float32 or bfloat16", "bfloat16 alone is no condition"),
        ("output.type == float16 or BF16", "the word BF16 is not true or false"),
        ("output.type == (float16 or float32)", "float16 alone is no condition"),
        ("output.rank == 4 or 6", "6 alone is no condition"),
        ("output.size != nan", "nothing equals nan"),
        ("output.rank == 4, 6", "6 alone is no condition"),
        ("causal and 'groups > 1'", "alone is no condition"),
        ("stride == [1, 1] or [2, 2]", r"\[2, 2\] alone is no condition"),
        ("groups % 16", "the number 2 is not true or false; .* x % 4 == 0"),
        ("groups or window == 1", "the number 2 is not true or false"),
        ("not pad", r"the list \[0, 0, 0, 0\] is not true or false"),
        ("not zp.value", r"the list \[0\] is not true or false"),
        ("causal if format else false", "the word Q4_0 is not true or false"),
        ("zp and causal", r"zp int8\[1\] is not true or false"),
        ("[n > 1 for n in stride]", "the list .* is not true or false"),
        ("stride != 1", r"the list \[1, 1\] is never equal to the number 1; use one element"),
        ("stride > 1", r"the list \[1, 1\] cannot be compared with the number 1; use one element"),
        ("stride not in [1, 2]", "never equal to an element such as the number 1"),
        ("stride != [[1, 1]]", "is never equal to"),
        ("stride <= [3, 3]", "only the first elements that differ would count"),
        ("stride != [1]", r"stride has 2 elements, so it is never \[1\]"),
        ("pad not in [[0, 0, 0, 0], [1, 1]]", "pad has 4 elements"),
        ("input.shape != [5, 7]", "input.shape has 4 elements"),
        ("input.shape[1:3] != [1]", "has 2 elements"),
        ("input.type != 16", "the word float16 is never equal to the number 16"),
        ("input.type != [float16, int8]", "use in to look for a value in a list"),
        ("input.type < float32", "has no order"),
        ("input.type in (bfloat16)", "in needs a list, not the word bfloat16"),
        ("format != 0", "format is never the number 0; .* the word Q4_0"),
        ("groups != NONE", "groups is never the word NONE"),
        ("causal != 'true'", "causal is never the word true"),
        ("format != Q4_O", "choose from MXFP4, Q4_0"),
        ("format != 'q4_0'", "choose from MXFP4, Q4_0"),
        ("format not in [Q8_0, WHATEVER]", 'unknown value "WHATEVER"; choose from MXFP4, Q4_0'),
        ("activation != TANH", 'unknown value "TANH"; choose from GELU, NONE, RELU$'),
        ("[format, groups] != [Q4_O, 2]", "choose from MXFP4, Q4_0"),
        ("causal or format != Q4_O", "choose from MXFP4, Q4_0"),
        ("form != Q5_K", 'unknown value "Q5_K"'),
        ("input.type != IGNORE", 'unknown value "IGNORE"'),
        ("acc_type != FP23", 'unknown value "FP23"'),
        ("len([1 for x in inputs if x.type != 'ints']) > 0", 'unknown value "ints"'),
        ("op != 'Conv2D'", 'did you mean "conv2d"'),
        ("FORMAT != Q4_0", "both constants"),
        ("RANK != 4", "both constants"),
        ("groups > 1 & window > 1", "1 & window is worked out before the comparison"),
        ("output.rank != 5 | 6", r"5 \| 6 is worked out before the comparison"),
        ("causal & groups != 1", "& joins true and the number 2"),
        ("causal && groups > 1", "write and, or and not in place of"),
        ("input.shape == input.shape", "is compared with itself"),
        ("input.type != float16 or input.type != int8", r"write input.type not in \[float16, int8"),
        (["output.rank == 1", "output.rank == 4"], r"write output.rank in \[1, 4\]"),
        ("causal  # The band.\n and window > 0", "all that follows # would be left out"),
        ("", "this has no value"),
    ],
)
def test_a_slip_is_refused_with_a_remedy(when, words):
    with pytest.raises(UserError, match=f"^k.yaml:.*{words}"):
        holds(when, let={"form": "format"})


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("output.type in [float16, FP32] and acc_type == float32", True),
        ("format != Q6_K, activation != GELU, op != 'conv3d'", True),
        ("not groups % 2 and not window", True),
        ("(window or groups) == 2 and (groups and window) == 0", True),
        ("(input.shape[-1] if input.shape else 1) == 3", True),
        ("groups & 1 == 0 and 0 < (groups & 3) < 3", True),
        ("(groups > 1) & (window > 0)", False),
        ("stride == [2, 2] or input.shape[1:3] == [5, 7]", True),
        ("input.type != int8 or output.type != float32", True),
        ("epsilon != 1e-5 or epsilon not in [1e-5]", False),
        ("zp.value != zp.value", False),
        ("causal == true  # As in a decoder.", True),
    ],
)
def test_a_sound_condition_has_its_value(when, expected):
    assert holds(when) is expected


def test_a_length_is_a_slip_only_if_no_case_could_have_it():
    either = "stride in [[1, 1], [1, 1, 1]]"
    assert holds(either, CONV, CONV3D) and holds(either, CONV, ops=["conv2d", "conv3d"])
    assert holds("input.shape != [1, 1, 1]", ABS) and holds("stride != [1]", OWN)
    with pytest.raises(UserError, match="has 2 elements"):
        holds("stride != [1]", CONV, CONV3D)


def test_a_parameter_may_have_a_value_that_the_suite_lacks():
    assert holds("diagonal != BELOW", diagonal="FIRST")
    assert holds("power != FITTED", power=3) and holds("power != 3", power="FITTED")
    assert holds("style != BOLD", style="PLAIN") and holds("size != AUTO", OWN, size=3)
    assert holds("TILES == 3 and 3 == TILES", TILES=3)
    with pytest.raises(UserError, match="diagonal is never the number 0"):
        holds("diagonal != 0", diagonal="FIRST")


@pytest.mark.parametrize(
    "when", ["edge != MIROR", "edge != 'mirror'", "edge != 0", "radius != WIDE", "zp.type != WIDE"]
)
def test_slips_are_found_for_a_users_operator_too(when):
    assert holds("edge != WRAP", OWN)
    with pytest.raises(UserError):
        holds(when, OWN)


@pytest.mark.parametrize("value", ["! (causal)", "!causal", "!= 1", "!!causal", "[!causal , b]"])
def test_a_tag_is_refused(value, tmp_path):
    (path := tmp_path / "k.yaml").write_text(f"op: !!str add\nwhen: {value}\n")
    with pytest.raises(UserError, match=r'k.yaml:2:[78]: .*write "not"'):
        read_takes_file(path)


def in_spec(text):
    names = {"N": 5, "none": 0, "T": "int8", "pad": (0, 0), "power": "FITTED"}
    return expression(Item.of(text, PLACE), names), Scope(names)


@pytest.mark.parametrize(
    "text",
    [
        *("T == int16 or int32", "N == 1 or 2", "pad != 0", "T != 8", "T in (uint8)", "7"),
        *("POWER != FITTED", "N > 1 & N < 9", ["N == 1", "N == 2"]),
    ],
)
def test_a_spec_refuses_slips_too(text):
    with pytest.raises(UserError):
        condition, scope = in_spec(text)
        condition.holds(scope)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("none or N + 1", 6), ("N or none", 5), ("N < 6 and N % 2", 1), ("power == 3", False)],
)
def test_a_spec_keeps_pythons_meaning_for_numbers(text, expected):
    compiled, scope = in_spec(text)
    assert compiled(scope) == expected and compiled.holds(scope) == bool(expected)


def test_the_enums_are_those_of_the_built_in_specs():
    found = {name: set() for name in ENUMS}
    for path in yaml_files(built_in_folder()):
        keys = read_document(path).plain()
        for section in (keys.get("vary"), keys.get("attrs")):
            for name in found.keys() & section.keys() if isinstance(section, dict) else ():
                found[name] |= set(re.findall(r"'([A-Z][A-Z0-9_]{3,})'", str(section[name])))
                is_mixed = re.search(r"'-?\d+'", str(section[name]))
                assert not is_mixed or name in MIXED or "graph" in keys
    assert found == ENUMS


def test_the_operators_of_fixed_rank_are_so_in_their_specs():
    assert built_in_operators() >= OF_FIXED_RANK
    specs = [load_spec(path) for op in OF_FIXED_RANK for path in built_in_candidates(op)]
    for spec in (spec for spec in specs if spec.op in OF_FIXED_RANK):
        assert all("*" not in each.shape.text[:2] for each in (*spec.inputs, *spec.outputs))
        assert not any(", *" in each.shape.text for each in (*spec.inputs, *spec.outputs))
