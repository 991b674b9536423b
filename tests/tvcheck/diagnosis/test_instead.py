"""What a kernel computed instead: small faulty kernels, and results worked out in float64."""

from dataclasses import replace

import numpy as np
import pytest

from checking import backend_file, reported, tvcheck
from tiny_suites import FLOAT, array, exact, operand, write_suite
from tvcheck.diagnosis.experiments.record import Experiments
from tvcheck.diagnosis.groups import diagnose, group_by_operator
from tvcheck.diagnosis.instead.computation import FORMULAS
from tvcheck.diagnosis.instead.explain import explained
from tvcheck.diagnosis.instead.hypothesis import steps_of
from tvcheck.diagnosis.instead.joining import joined
from tvcheck.diagnosis.patterns import NO_PATTERN
from tvcheck.diagnosis.terms import Term
from tvcheck.harness.adapter import Backend
from tvcheck.harness.observation import Observation, observe
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcheck.results.outcome import Result
from tvcore import Graph, Node, Operand, Step
from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Filter, read_cases, select

ROW = {"axis": -1, "keepdims": True}


def case(op, attrs, inputs, right, type="float32", constants=()):
    """`inputs` maps names to values, from which `right` computes the result."""
    arrays = {name: array(values, type) for name, values in inputs.items()}
    operands = tuple(
        Operand(name, x.shape, type, x if name in constants else None) for name, x in arrays.items()
    )
    value = right(*(x.astype(float if type == "float32" else int) for x in arrays.values()))
    if type == "float32":
        expected = Expected("output", type, value, np.abs(value) * 2.0**-18 + 2.0**-20)
    else:
        expected = exact(value)
    node = Node(op, attrs, operands, (operand("output", value.shape, expected.type),))
    label = "x".join(map(str, operands[0].shape))
    data = DataSet("random", tuple(arrays.values()), (expected,))
    return Case(f"{op}/{type}/{label}", node, {}, FLOAT, (data,))


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def codes(*shape):
    return np.random.default_rng(shape).integers(-100, 100, shape)


def softmax(x, terms=slice(None)):
    weights = np.exp(x - x.max(**ROW))
    return weights / weights[..., terms].sum(**ROW)


def product(a, b, a_zp, b_zp):
    return (a.astype(int) - a_zp) @ (b.astype(int) - b_zp)


def pooled(x, stride=(1, 2), counts_padding=False, shape=None):
    """A 2x3 mean with one row above the image, and one column to its left."""
    shape = shape or (1, x.shape[1], x.shape[2] // 2, x.shape[3])
    result = np.zeros(shape)
    for row, column in np.ndindex(shape[1:3]):
        top, left = row * stride[0] - 1, column * stride[1] - 1
        window = x[:, max(top, 0) : top + 2, max(left, 0) : left + 3]
        taps = 6 if counts_padding else window[0, ..., 0].size
        result[:, row, column] = window.sum((1, 2)) / taps
    return result


def attended(query, key, value, shift=0):
    rows, keys = np.indices((query.shape[2], key.shape[2]))
    scores = np.where(
        keys <= rows + query.shape[2] + shift, query @ key.swapaxes(2, 3) * 0.25, -np.inf
    )
    return softmax(scores) @ value


def softmaxes(lift=0):
    rows = [normal(6, n) + lift * (np.arange(6)[:, None] % 2) for n in (11, 19, 22, 29, 13)]
    return [case("softmax", {"axis": 1}, {"input": x}, softmax) for x in rows]


def products(a_zp=3, b_zp=-5):
    zero_points = {"A_zp": [a_zp], "B_zp": [b_zp]}
    inputs = [{"A": codes(1, 3, n), "B": codes(1, n, 4)} | zero_points for n in (7, 10, 13, 14)]
    return [case("matmul", {}, each, product, "int8", zero_points) for each in inputs]


def pools():
    attrs, zeros = (
        {"kernel": [2, 3], "stride": [1, 2], "pad": [1, 0, 1, 0]},
        ("input_zp", "output_zp"),
    )
    inputs = [{"input": normal(1, 3, n, 2)} | dict.fromkeys(zeros, (0,)) for n in (4, 6, 8)]
    return [case("avg_pool2d", attrs, x, lambda x, *_: pooled(x), constants=zeros) for x in inputs]


def attentions():
    attrs = {"scale": 0.25, "softcap": 0.0, "causal": True, "window": 0}
    inputs = [
        {"query": normal(1, 1, n, 4), "key": normal(1, 1, 9, 4), "value": normal(1, 1, 9, 3)}
        for n in (3, 4, 5)
    ]
    return [case("attention", attrs | {"offset": x["query"].shape[2]}, x, attended) for x in inputs]


def cubes(op):
    return [case(op, {}, {"input1": normal(3, n)}, lambda x: x**3) for n in (5, 6, 9)]


def explain(folder, cases, run):
    [group] = explain_all(folder, cases, run, lambda _, results: group_by_operator(results))
    return group


def explain_all(folder, cases, run, grouped):
    suite, harness = (
        Suite.open(write_suite(folder / "s", cases)),
        Harness(Backend(run), diagnose=True),
    )
    entries = select(suite, Filter())
    pairs = zip(entries, read_cases(suite, entries), strict=True)
    results = [Result(entry, "plain", Trial(harness, each).run("plain")) for entry, each in pairs]
    return list(explained(suite, grouped(suite, results), lambda function: function(harness)))


def said(folder, cases, kernel):
    def run(node, inputs):
        return kernel(*inputs).astype(node.outputs[0].dtype)

    return explain(folder, cases, run).instead.partition(";")[0]


def short_sum(x):
    return softmax(x, slice(x.shape[-1] // 8 * 8))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("cases", "kernel", "words"),
    [
        (
            softmaxes,
            short_sum,
            "with terms left out of the sum of exponentials: "
            "the tail after the last full tile of 8",
        ),
        (
            lambda: softmaxes(lift=200),
            lambda x: np.exp(x) / np.exp(x).sum(**ROW),
            "without subtracting the maximum",
        ),
        (
            softmaxes,
            lambda x: softmax(x.astype("f2").astype("f4")),
            "with input rounded to float16",
        ),
        (products, lambda a, b, p, q: product(a, b, q, p), "with A_zp and B_zp exchanged"),
        (products, lambda a, b, p, q: product(a, b, p, 0), "with B_zp taken as 0"),
        (
            lambda: products(a_zp=90, b_zp=-70),
            lambda a, b, p, q: (a - p).astype(int) @ (b - q).astype(int),
            "with zero points subtracted before widening, so that they wrap",
        ),
        (pools, lambda x, *_: pooled(x, counts_padding=True), "with the padding counted, as zeros"),
        (pools, lambda x, *_: pooled(x, stride=(1, 1)), "with stride taken as 1"),
        (attentions, lambda *x: attended(*x, shift=-1), "with offset too small by 1"),
    ],
)
def test_a_mistake_is_named(cases, kernel, words, tmp_path):
    assert said(tmp_path, cases(), kernel) == f"the result, but {words}"


def test_a_mistake_in_some_elements_is_said_to_be_so(tmp_path):
    def kernel(a, b, p, q):
        return np.where(np.arange(4) < 2, product(a, b, p, q), product(a, b, 0, q))

    words = "in the wrong elements, the result, but with A_zp taken as 0"
    assert said(tmp_path, products(), kernel) == words


def test_a_wrong_divisor_that_no_mistake_gives_is_still_a_factor(tmp_path):
    words = said(tmp_path, softmaxes(), lambda x: softmax(x) * (2 + np.sin(x[:, :1])))
    assert words == "the result times one factor for each row along the node's axis"


@pytest.mark.parametrize(
    "kernel",
    [
        lambda x: softmax(x) * (1 + normal(*x.shape) / 100),
        lambda x: x * np.nan,
        lambda x: x * 0,
        # One of the failures has another cause.
        lambda x: softmax(x) + normal(*x.shape) if x.shape[-1] == 29 else short_sum(x),
    ],
)
def test_nothing_is_said_without_proof(kernel, tmp_path):
    assert said(tmp_path, softmaxes(), kernel) == ""


def test_a_place_that_the_data_leaves_open_is_not_named(tmp_path):
    """The peak is last and all else is level, so a row looks the same however much is lost."""

    def row(n):
        return np.where(np.arange(n) == n - 1, 9, normal(n, 1))

    attrs, peak = {"axis": 1, "nan_mode": "PROPAGATE"}, lambda x: x.max(**ROW)
    cases = [case("reduce_max", attrs, {"input": row(n)}, peak) for n in (19, 21, 27)]
    words = said(tmp_path, cases, lambda x: peak(x[:, :16]))
    assert words.endswith("some terms left out along the node's axis of input, at the end")


def test_a_claim_is_tested_on_failures_that_it_has_not_seen(tmp_path):
    def run(node, inputs):
        return short_sum(*inputs)

    *cases, unseen = softmaxes()
    claim = explain(tmp_path, cases, run).claim
    [same] = observe(Harness(Backend(run)), unseen, "plain")
    [other] = observe(Harness(Backend(lambda _, x: softmax(x[0], slice(9)))), unseen, "plain")
    assert (claim.holds(same), claim.holds(other)) == (True, False)


def test_impulses_show_terms_that_follow_no_rule(tmp_path):
    def kernel(a, b, p, q):
        result = product(a, b, p, q)
        result[0, 1, 2] -= product(a[..., 3:6], b[:, 3:6], p, q)[0, 1, 2]
        return result

    assert said(tmp_path, products(), kernel) == "output[0, 1, 2] without the terms of A[0, 1, 3:6]"


@pytest.mark.parametrize("op", ["cube", "exp"])
def test_an_own_operator_is_explained_from_its_results_even_under_a_built_in_name(op, tmp_path):
    assert (
        said(tmp_path, cubes(op), lambda x: (x**3).astype("f2")) == "the result rounded to float16"
    )
    assert said(tmp_path, cubes(op), lambda x: np.exp(-x)) == ""


@pytest.mark.parametrize(("step", "count"), [(1, 1), (-1, 2)])
def test_operators_are_joined_if_they_make_the_same_mistake(step, count, tmp_path):
    def run(node, inputs):
        return inputs[0] ** 3 + (1 if node.op == "cube" else step)

    groups = explain_all(tmp_path, cubes("cube") + cubes("other"), run, diagnose)
    assert len(groups) == 2 and len(groups := joined(groups)) == count
    assert sum(group.failing for group in groups) == 6


@pytest.fixture
def twins(tmp_path):
    """The groups of two operators with one mistake, each confirmed by its own experiments."""
    alone = (
        explain_all(tmp_path / op, cubes(op), lambda _, inputs: inputs[0] ** 3 / 2, diagnose)[0]
        for op in ("cube", "other")
    )
    return [replace(group, experiments=Experiments(doubt="")) for group in alone]


def test_a_joint_group_says_only_what_holds_of_both_operators(twins):
    first, second = twins
    [both] = joined(twins)
    assert both.experiments.is_confirmed and both.pattern == "off by a factor that is a power of 2"
    [both] = joined([first, replace(second, experiments=Experiments(), pattern=NO_PATTERN)])
    assert both.experiments.doubt == "it was not confirmed for other"
    assert both.pattern == NO_PATTERN


@pytest.mark.parametrize("term", [Term("type", "==", "float32"), Term("output.size", ">", 1)])
def test_a_shared_type_or_least_size_joins_no_operators(twins, term):
    plain = [replace(group, claim=None).under(((term,),)) for group in twins]
    assert len(joined(plain)) == 2


def test_a_shared_term_joins_operators_unless_only_one_has_a_known_mistake(twins):
    first, second = (group.under(((Term("inputs", "==", 1),),)) for group in twins)
    assert len(joined([replace(first, claim=None), replace(second, claim=None)])) == 1
    assert len(joined([replace(first, claim=None), second])) == 2


def test_parts_of_one_operator_are_joined_if_condition_and_mistake_are_the_same(twins):
    whole = twins[0]
    first = replace(whole, failing=1, results=whole.results[:1])
    second = replace(whole, failing=2, results=whole.results[1:])
    [both] = joined([first, second])
    assert (both.ops, both.failing, both.total, len(both.results)) == (("cube",), 3, 3, 3)
    assert len(joined([first, second.under(((Term("inputs", "==", 1),),))])) == 2
    assert len(joined([replace(part, claim=None) for part in (first, second)])) == 2


def test_a_graph_is_explained_by_its_first_wrong_node(tmp_path):
    def in_graph(single):
        node = single.subject
        graph = Graph("g", node.inputs, (Step(node, ("input",), ("output",)),), node.outputs)
        return Case(f"graph/{single.id}", graph, {}, FLOAT, single.data)

    words = said(tmp_path, list(map(in_graph, softmaxes())), short_sum)
    assert words.endswith("sum of exponentials: the tail after the last full tile of 8")


def test_a_layout_changes_nothing(tmp_path):
    class Transposed:
        layouts = {"B": "N W C"}  # noqa: RUF012

        def prepare(self, node):
            def kernel(inputs, outputs):
                a, b, p, _ = inputs
                outputs[0][...] = product(a, b.swapaxes(1, 2), p, 0)

            return kernel

    assert "with B_zp taken as 0" in explain(tmp_path, products(), Transposed).instead


def test_each_formula_gives_the_references_results(smoke):
    for op in FORMULAS:
        entries = [e for e in select(smoke, Filter((op,))) if e.valid and e.elements < 20_000]
        assert entries, op
        for each in read_cases(smoke, entries[:: len(entries) // 12 + 1]):
            for data in each.data:
                right = tuple(output.value for output in data.outputs)
                seen = Observation(each.subject, data.name, data.inputs, data.outputs, right)
                with np.errstate(all="ignore"):
                    assert steps_of(seen), (each.id, data.name)


BACKEND = """
    import os
    import numpy as np

    def run(node, inputs):
        a, b, a_zp, b_zp = (x.astype(np.int32) for x in inputs)
        if (a == a_zp).all():
            open(__file__ + ".died", "w").close()
            os._exit(3)
        result = (a - a_zp) @ (b - b_zp)
        return {}
"""


def test_the_command_says_what_was_computed(tmp_path):
    suite, backend = (
        write_suite(tmp_path / "s", products()),
        backend_file(tmp_path, BACKEND.format("(a - a_zp) @ b")),
    )
    result, report = reported(tmp_path, suite, "--backend", backend, "--experiments", 1)
    words = (
        "the result, but with B_zp taken as 0; this gives all 48 wrong elements in 4 calls examined"
    )
    assert report["groups"][0]["instead"] == words
    assert f"computed {words}" in " ".join(result.output.split())
    assert "computed" not in tvcheck(suite, "--backend", backend, "--experiments", 0).output


def test_a_crash_under_impulses_costs_no_result(tmp_path):
    backend = backend_file(tmp_path, BACKEND.format("result + result % 7 * 1000 + 500"))
    suite = write_suite(tmp_path / "s", products())
    result, report = reported(tmp_path, suite, "--backend", backend, "--experiments", 1)
    assert result.exit_code == 1
    assert (tmp_path / "mine.py.died").exists()
    assert {each["status"] for each in report["results"]} == {"fail"}
    assert [group["instead"] for group in report["groups"]] == [""]
    assert "Traceback" not in result.output
