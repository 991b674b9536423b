"""Cases planned within a kernel's types and conditions. Each test restates the condition itself."""

import json
from pathlib import Path

import pytest

from building import build, cases_of, tvgen, write_spec
from tvcore.userfiles.document import Place
from tvcore.userfiles.takes import read_takes
from tvgen.plan.choices import Settings
from tvgen.plan.fitting import fit
from tvgen.plan.nearest import node_of
from tvgen.plan.planner import plan
from tvgen.spec.loader import load_spec

SPECS = Path(__file__).parents[3] / "specs"


def fitted(op, types, *when, tier="standard", others=()):
    """The nodes that are planned, the counts of what was turned away, and the usual nodes."""
    takes = read_takes([{"op": op, "types": types, "when": when}, *others], Place(Path("mine")))
    settings, spec = Settings(tier, takes=tuple(takes)), load_spec(next(SPECS.rglob(f"{op}.yaml")))
    usual = [planned for planned in plan(spec, settings) if not planned.invalid]
    found = fit(spec, settings, usual)
    nodes = [[node_of(spec, settings, p) for p in cases] for cases in (found.cases, usual)]
    return nodes[0], found.turned_away, nodes[1]


def shapes(node):
    return [operand.shape for operand in node.inputs]


def test_a_matmul_of_whole_tiles_gets_as_many_cases_as_a_general_one_with_tails_in_its_unit():
    nodes, turned_away, usual = fitted("matmul", "float32", "A.shape[2] % 16 == 0")
    general = [node for node in usual if node.inputs[0].type == "float32"]
    depths = {shapes(node)[0][2] for node in nodes}
    assert {node.inputs[0].type for node in nodes} == {"float32"} and len(nodes) >= len(general)
    assert all(depth % 16 == 0 for depth in depths)
    assert {16, 32, 48, 80, 112, 144} <= depths and max(depths) > 1 << 15
    assert {shapes(node)[1][2] for node in nodes} >= {shapes(node)[1][2] for node in general[:60]}
    assert turned_away == {
        "matmul, by types": len(usual) - len(general),
        "matmul, by when: A.shape[2] % 16 == 0": sum(shapes(n)[0][2] % 16 > 0 for n in general),
    }


def test_a_range_is_met_at_both_its_ends():
    nodes, _, _ = fitted("abs", "int32", "input1.rank == 1", "37 <= input1.shape[0] < 101")
    sizes = {shapes(node)[0] for node in nodes}
    assert (min(sizes), max(sizes)) == ((37,), (100,)) and len(sizes) > 10


@pytest.mark.parametrize(
    ("op", "when", "holds"),
    [
        ("add", ["input1.shape == input2.shape"], lambda n: shapes(n)[0] == shapes(n)[1]),
        ("transpose", ["perms == [1, 0]"], lambda n: n.attrs["perms"] == [1, 0]),
        (
            "max_pool2d",
            ["kernel == [3, 3] and stride == [2, 2]", "input.shape[3] % 4 == 0"],
            lambda n: (
                n.attrs["kernel"] + n.attrs["stride"] == [3, 3, 2, 2] and shapes(n)[0][3] % 4 == 0
            ),
        ),
        (
            "attention",  # Meeting the second condition breaks the first.
            ["value.shape[3] == query.shape[3]", "query.shape[3] == 80"],
            lambda n: shapes(n)[0][3] == shapes(n)[2][3] == 80,
        ),
    ],
)
def test_conditions_that_no_usual_case_need_meet_get_cases(op, when, holds):
    nodes, _, usual = fitted(op, "float32", *when, tier="smoke")
    assert all(map(holds, nodes))
    assert len(nodes) > sum(holds(n) for n in usual if n.inputs[0].type == "float32") + 2


def test_a_fast_path_and_its_fallback_each_get_their_cases():
    others = [{"op": "abs", "types": "int32"}]
    nodes, away, _ = fitted("abs", "int32", "output.size % 50 == 0", tier="smoke", others=others)
    assert {node.outputs[0].shape[-1:] == (50,) for node in nodes} == {True, False}
    assert list(away) == ["abs, by types"]


def test_if_nothing_can_fit_a_few_cases_stay_for_the_checker_to_explain():
    nodes, _, _ = fitted("abs", "int32", "output.size < 0", tier="smoke")
    assert 0 < len(nodes) <= 8


def test_a_required_profile_is_built_whole_whatever_is_taken(tmp_path):
    takes = write_spec(tmp_path, json.dumps([{"op": "abs", "types": "float32"}]), "takes.yaml")
    common = "--tier", "smoke", "--op", "abs,clz,ceil"
    both = build(tmp_path / "both", *common, "--takes", takes, "--require", "PRO-INT")
    profile = build(tmp_path / "profile", *common, "--profile", "PRO-INT")
    ids = {case.id for case in cases_of(both)}
    assert ids > {case.id for case in cases_of(profile)}
    assert {id.rsplit("/", 1)[0] for id in ids if "breaks" not in id} == {
        "abs/float32",
        "abs/int32",
        "clz/int32",
    }


def test_an_unknown_operator_is_refused_at_its_line(tmp_path):
    result = tvgen("list", "--takes", write_spec(tmp_path, "- add\n- op: clmap\n", "takes.yaml"))
    assert result.exit_code == 2
    assert 'takes.yaml:2:7: unknown operator "clmap"; did you mean "clamp"?' in result.output
