"""The build refuses bounds that pass every backend or none, and results outside their type."""

import numpy as np
import pytest

from building import build, build_text, tvgen, write_spec
from tvcore.userfiles.spec_sources import built_in_folder

REFERENCES = """\
def third(x): return x / 3
def same(x): return x
def scaled(a, q, scales): return a @ (q * scales).T
def past_int48(x): return x * 0 + 2**47
def past_shape(x): return x * 0 + 2**31
def past_int4(x): return (x * 0 + 8).astype("int8")
"""


def spec(tmp_path, function, accuracy, result="float16", operand="float16"):
    write_spec(tmp_path, REFERENCES, "mine.py")
    return (
        f"op: mine\nref: mine.py:{function}\ntypes: {{T: {operand}}}\n"
        f'inputs: {{x: "T[64]"}}\noutputs: {{y: "{result}[64]"}}\n'
        f"data: [random, small]\naccuracy: {accuracy}\n"
    )


def refusal(tmp_path, *specs):
    result = tvgen("build", *specs, "-o", tmp_path / "out", "-j1")
    assert result.exit_code == 2, result.output
    return result.stderr


@pytest.mark.parametrize(
    ("accuracy", "message"),
    [
        ("{bound: 1 + abs(result) / abs(x)}", "the bound is nan where y is 0"),
        ("{bound: 1 / abs(x)}", "the bound is inf where y is 0"),
        ("{bound: 'where(x == -inf, inf, 1 / abs(x))'}", "the bound is inf where y is 0"),
        ("{bound: nan}", "anything would pass"),
        ("{bound: 1e-9}", "refuses the correctly rounded float16 result"),
        ("{ulp: 0.25}", "refuses the correctly rounded float16 result"),
        ("{ulp: 1, toward_zero: 0}", "refuses the correctly rounded float16 result"),
    ],
)
def test_an_unsound_bound_is_refused_at_its_line(tmp_path, accuracy, message):
    found = refusal(tmp_path, write_spec(tmp_path, spec(tmp_path, "third", accuracy)))
    assert found.startswith(f"{tmp_path}/spec.yaml:7:")
    assert message in found


def test_a_bound_on_integers_must_reach_the_nearest(tmp_path):
    text = spec(tmp_path, "third", "{when: true, bound: 0.25}", "int8", "int8")
    assert "correctly rounded int8" in refusal(tmp_path, write_spec(tmp_path, text))


def test_a_graph_refuses_its_operators_bound(tmp_path):
    write_spec(tmp_path, spec(tmp_path, "third", "{bound: 1 / abs(x)}"))
    graph = 'graph: g\ntypes: {T: float16}\ninputs: {x: "T[64]"}\noutputs: [y]\ndata: small\n'
    write_spec(tmp_path, graph + "steps:\n  - y = mine(x) -> T[64]\n", "graph.yaml")
    assert "anything would pass" in refusal(tmp_path, tmp_path, "--op", "graph")


def test_a_dot_product_that_omits_a_signed_operand_is_refused(tmp_path):
    write_spec(tmp_path, REFERENCES, "mine.py")
    text = """\
        op: scaled
        ref: mine.py:scaled
        types: {T: float16}
        inputs: {a: "T[3, 16]", q: "int4[17, 16]", scales: "T[17, 1]"}
        outputs: {y: "T[3, 17]"}
        accuracy:
          dot_product: {length: 16, accumulator: float32, input: {a: 0}, weight: {q: 0}}
    """
    assert "every operand that can be negative" in refusal(tmp_path, write_spec(tmp_path, text))


@pytest.mark.parametrize(
    "accuracy",
    ["{bound: 'where(x == 0, inf, 0.01)'}", "{let: {b: 'where(x != 0, 0.01, inf)'}, bound: 2 * b}"],
)
def test_a_bound_may_say_that_anything_goes(tmp_path, accuracy):
    [case] = build_text(tmp_path, spec(tmp_path, "third", accuracy))
    small = case.data[1]
    accepted = small.outputs[0].accepts(np.full(64, np.nan, np.float16))
    assert accepted.any()
    assert (accepted == (small.inputs[0] == 0)).all()


def test_a_tight_bound_builds_where_the_results_are_exact(tmp_path):
    assert build_text(tmp_path, spec(tmp_path, "same", "{ulp: 0.25}"))


@pytest.mark.parametrize(("type", "value"), [("int48", 2**47), ("shape", 2**31), ("int4", 8)])
def test_a_result_must_fit_a_type_that_is_stored_wider(tmp_path, type, value):
    text = spec(tmp_path, f"past_{type}", "exact", type, "int8")
    assert f"{type} cannot hold the result {value}" in refusal(tmp_path, write_spec(tmp_path, text))


def test_a_stored_copy_of_the_first_pow_spec_builds_the_same_vectors(tmp_path):
    text = (built_in_folder() / "binary/pow.yaml").read_text()
    stored = text.replace("where(finite(error), error, inf)", "result * expm1(inner) + outer")
    assert stored != text
    (tmp_path / "specs").mkdir()
    own = build(
        tmp_path / "own", write_spec(tmp_path / "specs", stored, "pow.yaml"), "--tier=smoke"
    )
    assert own.parts == build(tmp_path / "built_in", "--op=pow", "--tier=smoke").parts
