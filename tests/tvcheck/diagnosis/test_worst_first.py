import itertools
from dataclasses import replace

import numpy as np
import pytest

from checking import check
from sweeps import diagnosed, write_sweep
from tiny_suites import FLOAT, INT, array, exact, operand
from tvcheck import allocation
from tvcheck.compare.judge import Judge
from tvcheck.diagnosis.cause_split import split_by_cause
from tvcheck.diagnosis.fact_table import FactTable
from tvcheck.diagnosis.groups import diagnose, group_by_operator
from tvcheck.diagnosis.harm import Harm, harm_of
from tvcheck.diagnosis.search import Sample
from tvcheck.results.outcome import Element, Mismatch, Outcome, Result
from tvcore import Node
from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Filter, select
from tvcore.suite.writer import publish, staging, write_part

OPS = ("double", "twice")


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    return write_sweep(tmp_path_factory.mktemp("sweep"), OPS)


def copy(op, type, label="", **inputs):
    """A case whose result is its input."""
    data = tuple(DataSet(name, (array(x, type),), (exact(x, type),)) for name, x in inputs.items())
    ends = ((operand(name, data[0].inputs[0].shape, type),) for name in ("input", "output"))
    return Case(
        f"{op}/{type}/{label}", Node(op, {}, *ends), {}, FLOAT if "f" in type else INT, data
    )


def groups_of(folder, cases, backend, modes=("plain",)):
    ops = dict.fromkeys(case.op for case in cases)
    with staging(folder) as stage:
        parts = [write_part(stage, op, [case for case in cases if case.op == op]) for op in ops]
        publish(stage, parts, {"tier": "smoke", "seed": 0, "tiles": [4]})
    suite, by_id = Suite.open(folder), {case.id: case for case in cases}
    results = [
        Result(entry, mode, check(backend, by_id[entry.id], mode, diagnose=True))
        for entry in select(suite, Filter())
        for mode in modes
    ]
    return diagnose(suite, results), results


class OneFaultAnOperator:
    def prepare(self, node):
        def kernel(inputs, outputs):
            x, y = inputs[0], outputs[0]
            if node.op == "raises":
                raise RuntimeError("no such kernel")
            y[...] = {
                "rounds": np.nextafter(x, np.inf),
                "loses_nan": np.nan_to_num(x),
                "scrambles": 7 * x + 5,
            }.get(node.op, x)
            if node.op == "overruns":
                memory, offset, _ = allocation(y)
                memory[offset + y.nbytes] ^= 1

        return kernel


def test_the_worst_cause_comes_first_though_it_fails_the_fewest_cases(tmp_path):
    ops = "overruns", "scrambles", "raises", "loses_nan", "rounds"
    cases = [
        copy(op, "float32", str(number), random=[1, -2, 3], specials=[np.nan, 1, 2])
        for count, op in reversed(list(enumerate(ops, 1)))
        for number in range(count)
    ]
    groups, results = groups_of(tmp_path, cases, OneFaultAnOperator())
    assert [(*group.ops, group.harm.words) for group in groups] == [
        ("overruns", "memory damage"),
        ("scrambles", "garbage on ordinary data"),
        ("raises", "no result"),
        ("loses_nan", "special or extreme values"),
        ("rounds", "last bits"),
    ]
    assert [group.ops[0] for group in group_by_operator(results)] == list(ops)


@pytest.mark.parametrize(
    ("type", "right", "found", "harm"),
    [
        ("float32", [1, -2], [1, 5], Harm.GARBAGE),
        ("float32", [1, -2], [1, np.nan], Harm.GARBAGE),
        ("float32", [1, 1e30], [1, np.inf], Harm.SPECIAL_VALUES),
        ("float32", [1, -0.0], [1, 0.0], Harm.SPECIAL_VALUES),
        ("bfloat16", [1, 1e-7], [1, 0], Harm.LAST_BITS),
        ("float8_e4m3", [1, 2], [1, 2.25], Harm.LAST_BITS),
        ("int8", [5, 9], [5, 8], Harm.LAST_BITS),
        ("int8", [5, -128], [5, 127], Harm.SPECIAL_VALUES),
        ("int32", [5, 1_000_000], [5, 1_000_090], Harm.GARBAGE),
        ("bool", [True, False], [True, True], Harm.GARBAGE),
    ],
)
def test_harm_is_read_from_the_error_and_the_inputs(type, right, found, harm):
    case = copy("any", type, any=right)
    expected = replace(case.data[0].outputs[0], signed_zero=True)
    outcome = replace(Judge(expected).decide(array(found, type).tobytes()), data="any")
    assert outcome.failed
    assert harm_of(Result(None, "plain", outcome), lambda entry: case) == harm


def test_a_bad_address_is_memory_damage():
    crash = Outcome("crash", "the process died of SIGSEGV")
    assert harm_of(Result(None, "plain", crash)) == Harm.MEMORY


def test_a_milder_failure_does_not_stand_for_its_cause(tmp_path):
    sizes = range(1, 6)
    cases = [copy("any", "int8", str(size), a=range(1, size + 1)) for size in sizes]
    [group], _ = groups_of(tmp_path, cases, lambda node, inputs: 2 * inputs[0])
    # The case of one element gives 2 for 1, which rounding might explain.
    assert (group.harm, group.smallest.entry.id) == (Harm.GARBAGE, "any/int8/2")


def test_a_crash_is_not_joined_with_wrong_values_under_one_condition(sweep):
    def spoil(node, x, y, right):
        if node.attrs["pad"][0] > 0:
            if x.shape == (3, 7) and x.dtype == np.int32:
                raise IndexError("too far")
            right *= 9

    found = [(group.kind, group.failing) for group in diagnosed(sweep, spoil)]
    assert found == [("fail", 70), ("crash", 2)]


def test_a_crash_in_one_mode_is_not_joined_with_wrong_values_in_another(tmp_path):
    def backend(node, inputs):
        if not inputs[0].flags.c_contiguous:
            raise ValueError("not contiguous")
        return 9 * inputs[0]

    cases = [copy("any", "int8", a=[[1, 2], [3, 4]])]
    groups, _ = groups_of(tmp_path, cases, backend, ("plain", "strided"))
    found = [[(each.mode, each.outcome.status) for each in group.results] for group in groups]
    assert found == [[("plain", "fail")], [("strided", "crash")]]


def test_an_exception_and_two_unrelated_wrong_kernels_are_three_causes(tmp_path):
    def backend(node, inputs):
        if node.op == "first":
            raise RuntimeError("no such kernel")
        return inputs[0] * 7 + 5 if node.op == "second" else inputs[0] ** 2 + 9

    ops = "first", "second", "third"
    cases = [copy(op, "int32", str(n), a=[n, 5], b=[7, n]) for op in ops for n in range(2, 7)]
    groups, _ = groups_of(tmp_path, cases, backend)
    assert [group.ops for group in groups] == [("second",), ("third",), ("first",)]


@pytest.mark.parametrize("mode", ["plain", "strided"])
def test_operators_that_share_only_a_type_are_not_joined(sweep, mode):
    def spoil(node, x, y, right):
        if x.dtype == np.int32:
            right += 1000 + 37 * right

    groups = diagnosed(sweep, spoil, modes=(mode,), ops=OPS)
    assert [(group.ops, group.when) for group in groups] == [((op,), "type == int32") for op in OPS]


def test_garbage_is_not_joined_with_last_bits_under_one_condition(sweep):
    def spoil(node, x, y, right):
        if x.dtype == np.int32 and node.attrs["pad"][0] > 0:
            right += 1 if node.op == "double" else 1000 + 37 * right

    found = [(group.ops, group.harm) for group in diagnosed(sweep, spoil, ops=OPS)]
    assert found == [(("twice",), Harm.GARBAGE), (("double",), Harm.LAST_BITS)]


def test_counts_leave_out_cases_that_lack_the_data_set_named(tmp_path):
    def case(number, **more):
        return copy("any", "float32", f"{number}{len(more)}", random=[number, 1], **more)

    cases = [case(n, specials=[np.nan, n]) for n in range(5)] + [case(n) for n in range(7)]
    [group], _ = groups_of(tmp_path, cases, lambda node, inputs: np.nan_to_num(inputs[0]))
    assert group.when == 'the data set is "specials"'
    assert (group.failing, group.passing, group.passing_otherwise, group.total) == (5, 0, 0, 5)


@pytest.mark.parametrize(
    ("type", "right", "found", "accepted"),
    [
        ("float8_e4m3", 600, 448, "only NaN"),
        ("float8_e4m3", -np.inf, -448, "only NaN"),
        ("float8_e4m3", 440, 384, "424 to 448, or NaN"),
        ("float16", 70_000, 65_504, "only inf"),
        ("float16", np.inf, 65_504, ""),
        ("float16", 100, 1, "84 to 116"),
    ],
)
def test_a_range_that_has_overflowed_says_what_is_left_of_it(type, right, found, accepted):
    expected = Expected("output", type, np.array([right], np.float64), np.array([16.0]))
    outcome = Judge(expected).decide(array([found], type).tobytes())
    assert outcome.mismatch.first.accepted == accepted


def parted(failure_of, **values):
    """The sets of rows of each cause, with a case for each combination of the facts' values."""
    rows = [dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())]
    outcomes = {at: found for at, row in enumerate(rows) if (found := failure_of(**row))}
    table, failing = FactTable(rows, ()), sum(1 << at for at in outcomes)
    causes = split_by_cause(Sample(table, failing, table.all & ~failing), outcomes)
    return sorted(cause.failing.bit_count() for cause in causes)


def wrong(actual, wrong=8, index=0, symptom="values"):
    element = Element((index,), "100", str(actual))
    return Outcome("fail", "", Mismatch("output", wrong, 8, element, element), symptoms=(symptom,))


def test_two_faults_that_one_loose_clause_spans_are_parted_by_their_looks():
    def failure_of(mode, luck):
        looks = {"a": wrong(900), "b": wrong(-900, wrong=6, index=1)}
        return looks[mode] if luck % 3 else None

    assert parted(failure_of, mode="ab", luck=range(7, 37)) == [20, 20]


def test_one_unwritten_output_is_parted_from_many_wrong_ones():
    def failure_of(type, luck):
        if type == "a" and luck % 3:
            return wrong(900, symptom="unwritten" if luck == 20 else "values")

    assert parted(failure_of, type="ab", luck=range(7, 37)) == [1, 19]
