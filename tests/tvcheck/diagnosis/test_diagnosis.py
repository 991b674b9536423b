import itertools
import zlib
from dataclasses import replace

import numpy as np
import pytest

from sweeps import diagnosed, write_sweep
from tiny_suites import ADD, INT, array, exact, operand
from tvcheck import allocation
from tvcheck.compare.evidence import gather
from tvcheck.compare.judge import Judge
from tvcheck.compare.wrong_places import places
from tvcheck.diagnosis.cause_split import split_by_cause
from tvcheck.diagnosis.causes import OperatorCases, find_causes
from tvcheck.diagnosis.conditions import choose_condition, conditions_with_choice, drop_weak_terms
from tvcheck.diagnosis.covers import tidied
from tvcheck.diagnosis.fact_table import FactTable
from tvcheck.diagnosis.facts import case_facts
from tvcheck.diagnosis.patterns import find_pattern
from tvcheck.diagnosis.search import Sample
from tvcheck.diagnosis.terms import Term, phrases
from tvcheck.results.outcome import Element, Evidence, Mismatch, Outcome, Result
from tvcore import Node, Operand
from tvcore.model.case import Case, DataSet
from tvcore.suite.selection import Entry

OPS = ("double", "twice")


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return write_sweep(tmp_path_factory.mktemp("sweep"), OPS)


def skips_the_tail(node, x, y, right):
    end = x.shape[1] // 8 * 8
    y[:, :end] = right[:, :end]
    return True


def adds_one_if_padded(node, x, y, right):
    if x.dtype == np.int32 and node.attrs["pad"][0] > 0:
        right += 1


def loses_nan(node, x, y, right):
    right[right != right] = 0


def test_a_skipped_tail_is_one_group_with_its_condition_counts_and_smallest_case(suite):
    [group] = diagnosed(suite, skips_the_tail, modes=("plain", "strided"))
    assert group.when == "input.shape[-1] is not a multiple of 8"
    # Seven of the nine widths have a tail, each in 16 cases.
    assert (group.failing, group.passing, group.passing_otherwise) == (112, 0, 32)
    assert group.pattern == (
        "only the tail of the last axis is wrong, after its last full tile of 8; never written"
    )
    assert (group.smallest.entry.id, group.smallest.mode) == ("double/int32/1x1,pad=0-0", "plain")
    assert len(group.results) == 224


def test_a_condition_joins_a_type_and_an_attribute(suite):
    [group] = diagnosed(suite, adds_one_if_padded)
    assert group.when == "type == int32 and pad[0] > 0"
    assert group.pattern == "off by one, always too high"
    table = FactTable([{"type": "int32", "pad[0]": 2}, {"type": "int32"}], ())
    assert table.where(group.condition) == 0b01


def test_a_condition_may_relate_two_elements(suite):
    def spoil(node, x, y, right):
        right += node.attrs["pad"][0] != node.attrs["pad"][1]

    assert diagnosed(suite, spoil)[0].when == "pad[0] != pad[1]"


def test_alternatives_with_one_pattern_stay_one_group(suite):
    def spoil(node, x, y, right):
        if node.attrs["pad"][1] == 2 or x.shape[1] > 16:
            right *= -1

    [group] = diagnosed(suite, spoil)
    assert (len(group.condition), group.passing, group.pattern) == (2, 0, "the sign is flipped")
    assert "shape[-1] > 16" in group.when and " or " in group.when


def test_a_fault_that_needs_special_values_names_the_data_set(suite):
    [group] = diagnosed(suite, loses_nan)
    assert group.when == 'type == float32 and the data set is "specials"'
    assert group.pattern.endswith("a NaN is lost")


def test_two_faults_in_one_operator_are_two_groups(suite):
    groups = diagnosed(suite, lambda *call: adds_one_if_padded(*call) or loses_nan(*call))
    assert [(group.failing, group.passing) for group in groups] == [(72, 0), (36, 0)]


def scrambles(right):
    right += 1000 + 37 * right


def test_unrelated_conditions_are_two_groups_though_neither_has_a_pattern(suite):
    def spoil(node, x, y, right):
        if node.attrs["pad"][1] == 2 if x.dtype == np.int32 else x.shape[1] > 16:
            scrambles(right)

    whens = [group.when for group in diagnosed(suite, spoil)]
    assert whens == ["type == int32 and pad[1] > 1", "type == float32 and input.shape[-1] > 16"]


def test_one_condition_is_one_group_though_its_types_look_different(suite):
    def spoil(node, x, y, right):
        if node.attrs["pad"][0] > 0:
            right *= 0 if x.dtype == np.int32 else -1

    assert [group.when for group in diagnosed(suite, spoil)] == ["pad[0] > 0"]


def test_a_tail_after_a_full_tile_is_spelt_out_in_plain_terms(suite):
    def spoil(node, x, y, right):
        return x.shape[1] > 8 and skips_the_tail(node, x, y, right)

    [group] = diagnosed(suite, spoil)
    [clause] = group.condition
    assert [term[1:] for term in clause] == [("not a multiple of", 8), (">", 8)]


def sampled(fails, **values):
    """A case for each combination of the facts' values."""
    rows = [dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())]
    failing = sum(1 << at for at, row in enumerate(rows) if fails(**row))
    table = FactTable(rows, tiles=())
    return Sample(table, failing, table.all & ~failing)


def spoken(condition):
    return " and ".join(phrases(condition, alone=True))


def test_the_tail_of_a_padded_row_is_named():
    sample = sampled(lambda C, N: C not in (1, 2, 4, 8, 16, 32), C=range(1, 41), N=(1, 2, 3))
    assert spoken(choose_condition([sample], ())) == "C is not a power of 2"


def test_a_float_setting_is_cut_at_one_of_its_own_values():
    sample = sampled(lambda scale, N: scale > 0.2, scale=(0.01, 0.1, 0.25, 0.5, 3.0), N=range(9))
    assert spoken(choose_condition([sample], ())) == "scale >= 0.25"


def test_one_test_of_like_facts_is_stated_as_a_choice():
    sizes = 1, 2, 4, 6, 9
    sample = sampled(
        lambda type, H, W: type == "a" and max(H, W) > 4, type=("a", "b"), H=sizes, W=sizes
    )
    assert (
        spoken(choose_condition([sample], conditions_with_choice(sample)))
        == "type == a and (H > 4 or W > 4)"
    )


@pytest.mark.parametrize(
    ("period", "wanted"), [(1, "type == a and N > 1"), (2, "type == a")], ids=("exact", "sparse")
)
def test_a_fringe_is_stated_only_if_the_condition_is_exact(period, wanted):
    sample = sampled(
        lambda type, N, luck: type == "a" and N > 1 and luck % period == 0,
        type=("a", "b"),
        N=range(1, 7),
        luck=range(10),
    )
    condition = ((Term("type", "==", "a"), Term("N", ">", 1)),)
    assert spoken(drop_weak_terms(condition, [sample])) == wanted


@pytest.mark.parametrize(
    ("second", "wanted"), [("inf", {"type != c"}), ("0.0", {"type == a", "type == b"})]
)
def test_failures_under_one_condition_are_parted_if_their_values_differ(second, wanted):
    def failure(actual):
        element = Element((0,), "nan", actual)
        return Outcome("fail", "", Mismatch("output", 1, 4, element, element))

    sample = sampled(lambda type, luck: type != "c", type="abc", luck=range(20))
    outcomes = {row: failure("inf" if row < 20 else second) for row in range(40)}
    assert {spoken(share.condition) for share in split_by_cause(sample, outcomes)} == wanted


def test_a_cause_takes_its_fringe_from_another_and_a_remnant_goes_to_both():
    sample = sampled(
        lambda type, mode, N: (type == "a") != (mode == "b"), type="abc", mode="abc", N=range(9)
    )
    first, second = (
        sample.failing & sample.table.mask(Term(fact, "==", value))
        for fact, value in (("type", "a"), ("mode", "b"))
    )
    fringe = sample.failing & sample.table.mask(Term("N", "<=", 1))
    parts = tidied(sample, [first & ~fringe, second & ~fringe, fringe], lambda *_: 0)
    assert {part.failing for part in parts} == {first, second}


def test_a_large_case_that_lacks_the_telling_data_set_does_not_count_as_a_pass():
    def results(row, size):
        entry = Entry((0, row), str(row), "any", (), frozenset(), size, ("plain",), INT)
        outcome = Outcome("fail", data="specials") if size < 100 else Outcome("pass")
        return {"plain": Result(entry, "plain", outcome)}

    sizes = [8] * 30 + [10_000] * 30
    table = FactTable([{"C": size} for size in sizes], tiles=())
    ran = [results(*each) for each in enumerate(sizes)]
    for large, is_bounded in ((["random"], False), (["random", "specials"], True)):
        data = [["random", "specials"]] * 30 + [large] * 30
        [cause] = find_causes([OperatorCases("any", table, ran, data)])
        assert bool(cause.terms) == is_bounded


def test_a_stray_failure_does_not_spoil_the_condition_of_the_rest(suite):
    def spoil(node, x, y, right):
        is_stray = (x.dtype, x.shape, node.attrs["pad"]) == (np.float32, (3, 7), [0, 0])
        if is_stray or (x.dtype == np.int32 and node.attrs["pad"][0] > 0):
            scrambles(right)

    found = [(group.when, group.failing) for group in diagnosed(suite, spoil)]
    assert found == [("type == int32 and pad[0] > 0", 36), ("no condition found", 1)]


def test_operators_that_always_fail_with_one_pattern_are_one_group(suite):
    [group] = diagnosed(suite, lambda node, x, y, right: right.fill(0), ops=OPS)
    assert (group.ops, group.failing) == (OPS, 288)


def test_one_fault_in_two_operators_is_one_group(suite):
    [group] = diagnosed(suite, skips_the_tail, ops=OPS)
    assert (group.ops, group.failing, group.total) == (OPS, 224, 288)


def test_faults_in_two_operators_are_two_groups(suite):
    def spoil(node, *arrays):
        return (skips_the_tail if node.op == "double" else adds_one_if_padded)(node, *arrays)

    assert [group.ops for group in diagnosed(suite, spoil, ops=OPS)] == [("double",), ("twice",)]


def test_a_fault_in_one_mode_is_kept_apart_from_one_in_all(suite):
    def spoil(node, x, y, right):
        if np.shares_memory(x, y):
            right *= -1
        adds_one_if_padded(node, x, y, right)

    groups = diagnosed(suite, spoil, modes=("plain", "inplace"))
    assert [group.when for group in groups] == ["mode is inplace", "type == int32 and pad[0] > 0"]


def test_failures_at_random_get_no_condition_and_no_pattern(suite):
    def spoil(node, x, y, right):
        seed = zlib.crc32(repr((node.attrs, x.shape, x.dtype.name)).encode() * 3)
        random = np.random.default_rng(seed)
        if random.random() < 0.3:
            right.flat[random.integers(x.size)] = random.integers(1000, 9000)

    [group] = diagnosed(suite, spoil)
    assert (group.when, group.pattern) == ("no condition found", "no pattern found")


def computes_nan(node, x, y, right):
    if x.dtype == np.float32:
        right[...] = np.nan


def accumulates(node, x, y, right):
    right += y


def overruns(node, x, y, right):
    memory, offset, _ = allocation(y)
    memory[offset + y.nbytes] ^= 1


def answers_once(node, x, y, right, kept={}):  # noqa: B006
    right[...] = kept.setdefault((x.shape, x.dtype), right.copy())


def drifts(node, x, y, right, calls=itertools.count(1000)):  # noqa: B008
    right += next(calls)


def raises(node, x, y, right):
    raise IndexError(f"{x.size} is too far")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (computes_nan, "NaN where a number is right"),
        (accumulates, "the result depends on what memory held"),
        (overruns, "an overrun"),
        (answers_once, "another data set's answer"),
        (drifts, "not repeatable"),
        (raises, "it crashes: IndexError: N is too far"),
    ],
)
def test_a_kernel_is_run_again_to_tell_faults_that_look_alike(spoil, words, suite):
    [group] = diagnosed(suite, spoil)
    assert group.pattern.startswith(words)


def read(right, found, type, data="random"):
    judge, contents = Judge(exact(right, type)), array(found, type).tobytes()
    evidence = gather(judge, contents, 0, replace(ADD, data=()), ADD.data[0], None, False)
    mismatch = judge.decide(contents).mismatch
    return find_pattern([Outcome("fail", "", mismatch, data, evidence=evidence)] * 8).text


@pytest.mark.parametrize(
    ("right", "found", "type", "words"),
    [
        ([127, -128], [-120, 100], "int8", "wrapped where it should saturate"),
        ([127, -128], [100, -100], "int8", "only results that should saturate are wrong"),
        ([3, -5], [2, -4], "int8", "off by one, always towards zero"),
        ([1, 7, 4], [7, 4, 1], "int8", "the right values in the wrong places"),
        ([1, 2], [1 + 2**-11, 2 + 2**-10], "float32", "small errors: about 11 bits are right"),
        ([np.inf, -np.inf], [9, -9], "float32", "an infinity is lost"),
        ([1, 2], [np.nan, np.inf], "float32", "NaN or infinite where the result is finite"),
        ([70001, 140002], [4465, 8930], "int32", "off by a multiple of 2**16"),
        ([1, -6], [0.5, -3], "float32", "off by a factor that is a power of 2"),
        ([7e4, -9e5], [65504, -65504], "float32", "every wrong element has the same magnitude"),
        # Most errors are small, but not nearly all.
        ([1, 2, 3, 4, 5], [1.001, 2.002, 3.003, 40, 50], "float32", "no pattern found"),
        ([5, 9], [50, 11], "int32", "no pattern found"),
    ],
)
def test_wrong_values_are_read(right, found, type, words):
    assert read(right, found, type) == words


@pytest.mark.parametrize(("odd", "is_stated"), [(1, True), (2, False)])
def test_after_experiments_a_pattern_must_fit_24_failures_in_25(odd, is_stated):
    def failures(count, sign):
        mismatch = Judge(exact([1], "int32")).decide(bytes(4)).mismatch
        return [Outcome("fail", "", mismatch, evidence=Evidence({}, {sign: 4}))] * count

    run = failures(25 - odd, "zeros") + failures(odd, "other")
    assert find_pattern(run).how == "zeros"
    assert bool(find_pattern(run, failures(30, "zeros")).how) is is_stated


@pytest.mark.parametrize(("start", "is_tail"), [(0, True), (3, False), (8, True)])
def test_a_short_axis_is_all_tail_only_if_no_part_of_the_tensor_is_right(start, is_tail):
    wrong = np.broadcast_to(np.arange(11) >= start, (2, 11))
    words = "only the tail of one axis is wrong, after its last full tile of 8"
    assert (words in places(wrong)) is is_tail


def read_beside(node, x, right, found):
    expected = exact(right, node.outputs[0].type)
    data, judge = DataSet("random", (x,), (expected,)), Judge(expected)
    contents = array(found, expected.type).tobytes()
    evidence = gather(judge, contents, 0, replace(ADD, subject=node, data=()), data, None, False)
    mismatch = judge.decide(contents).mismatch
    return find_pattern([Outcome("fail", "", mismatch, evidence=evidence)] * 8).text


def test_the_inputs_at_the_wrong_elements_are_read():
    x = array([5, -128, 3, -7, -128, 9, 1], "int8")
    node = Node("negate", {}, (operand("input1", [7], "int8"),), (operand("output", [7]),))
    text = read_beside(node, x, [-5, 128, -3, 7, 128, -9, -1], [-5, 33, -3, 7, 33, -9, -1])
    assert text == "wrong only where the input is its type's lowest"


def test_a_scalar_has_inputs_too_but_proves_nothing():
    node = Node("abs", {}, (operand("input1", []),), (operand("output", []),))
    assert read_beside(node, array(-5), 5, 33) == "no pattern found"


def test_a_later_one_of_equal_maxima_is_told_from_a_smaller_element():
    x = array([[9, 1, 2, 9], [4, 0, 4, 1]])
    node = Node("argmax", {"axis": 1}, (operand("input", [2, 4]),), (operand("output", [2]),))
    assert read_beside(node, x, [0, 0], [3, 2]).startswith("of equal maxima")
    assert read_beside(node, x, [0, 0], [3, 3]) == "no pattern found"


def test_off_by_one_is_at_ties_only_on_data_that_is_made_of_them():
    assert read([3, 5], [2, 4], "int8", "ties") == "off by one at ties, always too low"


@pytest.mark.parametrize(
    ("place", "words"),
    [
        (np.s_[..., 2], "only index 2 of the last axis is wrong"),
        (np.s_[..., 3::4], "only lane 3 in each 4 of the last axis is wrong"),
        (np.s_[1:], "index 0 of axis 0 is always right"),
        (np.s_[:, ::8], "only the border of axes 1 and 2 is wrong, up to 1 deep"),
    ],
)
def test_the_place_of_wrong_elements_is_read(place, words):
    right = np.full((8, 9, 16, 16), 5)
    found = right.copy()
    found[place] = 50
    assert read(right, found, "int32") == words


@pytest.mark.parametrize(
    ("start", "words"),
    [
        (256, "only the part from index 256 of the last axis is wrong"),
        (296, "only the tail of the last axis is wrong, after its last full tile of 8"),
    ],
)
def test_a_counter_that_overflows_is_not_taken_for_a_tail(start, words):
    right = np.full((2, 303), 5)
    assert read(right, np.where(np.arange(303) < start, right, 50), "int32") == words


def test_a_tail_begins_where_the_tiles_stop():
    right = np.full((2, 15), 5)
    assert "tail" not in read(right, np.where(np.arange(15) < 9, right, 50), "int32")


def node_facts(attrs, inputs, output):
    operands = tuple(operand(name, shape, "int8") for name, shape in inputs.items())
    node = Node("any", attrs, operands, (operand("output", output, "int8"),))
    return case_facts(Case("any", node, {}, INT))


def test_a_window_is_measured_against_its_image_and_its_padding():
    attrs = {"kernel": [3, 2], "dilation": [2, 1], "pad": [1, 1, 2, 0]}
    found = node_facts(attrs, {"input": (1, 4, 9, 1)}, (1, 2, 10, 1))
    assert (found["span[0]"], found["span[0] - image[0]"], found["pad[2] - span[1]"]) == (5, 1, 0)
    assert not found["pad is symmetric"]


def test_an_optional_operand_is_named():
    shapes = dict.fromkeys(("query", "key", "value", "mask"), (2, 2))
    assert node_facts({}, shapes, (2, 2))["mask is given"]


def test_terms_count_the_products_in_one_output():
    found = node_facts({}, {"input": (1, 4, 4, 5), "weight": (7, 3, 2, 5)}, (1, 2, 3, 7))
    assert (found["terms"], found["input.row_bytes"]) == (30, 5)


def test_bounds_are_measured_against_their_type():
    found = node_facts({"min_val": -128, "max_val": 6}, {"input": (2,)}, (2,))
    assert found["min_val is the type's lowest"] and not found["max_val is the type's highest"]


def test_a_multiplier_and_a_shift_make_a_scale():
    constants = {"multiplier": [12, 16], "shift": [3, 6]}
    inputs = [Operand(name, (2,), "int32", array(v, "int32")) for name, v in constants.items()]
    ends = (operand("input", (2,), "int8"), *inputs), (operand("output", (2,), "int8"),)
    found = case_facts(Case("any", Node("any", {}, *ends), {}, INT))
    assert (found["min(scale)"], found["max(scale)"]) == (0.25, 1.5)
    assert not found["scale is a power of 2"]


def test_broadcast_axes_are_merged_as_a_kernel_would():
    found = node_facts({}, {"a": (1, 1, 4, 1, 1), "b": (2, 3, 4, 1, 5)}, (2, 3, 4, 1, 5))
    assert found["merged rank"] == 3
    assert found["a is broadcast on both sides of a full axis"]
    assert not found["a is broadcast between full axes"]


def test_a_term_is_false_of_a_fact_of_another_sort():
    assert not FactTable([{"fill": "ZERO"}], ()).mask(Term("fill", ">", 0))
