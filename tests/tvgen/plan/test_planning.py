import itertools

import pytest

from building import build, build_text, cases_of, tvgen, write_spec

GRID = """\
op: identity
types:
  - {T: [int8, float32]}
vary:
  A: [1, 2, 3]
  B: [4, 5, 6]
  C: [1, 2, 7]
  D: [1, 2]
inputs:
  input1: T[A, B, C, D]
outputs:
  output: T[A, B, C, D]
accuracy: exact
"""
TAILED = GRID.replace("[1, 2, 7]", "tails")


def rows(cases):
    return [(case.subject.inputs[0].type, *case.subject.inputs[0].shape) for case in cases]


def test_standard_covers_every_pair_in_few_cases(tmp_path):
    found = rows(build_text(tmp_path, GRID))
    levels = [("int8", "float32"), (1, 2, 3), (4, 5, 6), (1, 2, 7), (1, 2)]
    for one, other in itertools.combinations(range(5), 2):
        pairs = {(row[one], row[other]) for row in found}
        assert pairs == set(itertools.product(levels[one], levels[other]))
    assert len(found) < 20  # Of 108.


def test_smoke_covers_every_value(tmp_path):
    found = rows(build_text(tmp_path, GRID, "--tier", "smoke"))
    assert [len(set(column)) for column in zip(*found, strict=True)] == [2, 3, 3, 3, 2]
    assert len(found) < 6


def test_full_covers_every_pair_in_every_type(tmp_path):
    found = rows(build_text(tmp_path, GRID, "--tier", "full"))
    assert len({(type, b, c) for type, _, b, c, _ in found}) == 2 * 3 * 3


def test_a_cross_is_covered_whole(tmp_path):
    found = rows(build_text(tmp_path, GRID + "cover:\n  - T, A, B, C > 1\n"))
    assert len({(type, a, b, c > 1) for type, a, b, c, _ in found}) == 2 * 3 * 3 * 2


def test_sizes_lie_around_the_tile_and_past_each_counter(tmp_path):
    sizes = {row[3] for row in rows(build_text(tmp_path, TAILED, "--tile", "12"))}
    assert sizes >= {1, 11, 12, 13, 25, 63, 64, 65, 255, 256, 257}
    assert not sizes & {7, 9}  # 8 is there as an aligned shape, whatever the tile.
    assert max(sizes) > 1 << 16


def test_every_broadcast_pattern_appears_up_to_rank_4(tmp_path):
    patterns = set()
    for case in cases_of(build(tmp_path, "--op", "bitwise_and")):
        first, second = (each.shape for each in case.subject.inputs)
        if not case.rule and len(first) <= 4:
            patterns.add(tuple((a > b) - (a < b) for a, b in zip(first, second, strict=True)))
    assert len(patterns) == 1 + 3 + 9 + 27 + 81


@pytest.mark.slow
def test_a_window_derives_its_input_and_always_touches_it(tmp_path):
    spec = write_spec(
        tmp_path, "extends: conv2d\ntypes: [{T: int8, WT: int8, OUT: int32, acc_type: INT32}]"
    )
    cases = [
        each for each in cases_of(build(tmp_path / "out", spec, "--tier", "smoke")) if each.data
    ]
    assert len(cases) > 10
    for node in (case.subject for case in cases):
        for axis in (0, 1):
            size, taps, count = (o.shape[1 + axis] for o in (*node.inputs[:2], node.outputs[0]))
            step, gap = node.attrs["stride"][axis], node.attrs["dilation"][axis]
            before, after = node.attrs["pad"][2 * axis : 2 * axis + 2]
            places = [o * step + k * gap - before for o in range(count) for k in range(taps)]
            assert max(places) == size + after - 1
            assert any(0 <= place < size for place in places)


def test_a_spec_of_cases_alone_gives_only_those(tmp_path):
    text = "extends: matmul\ncases:\n  - {T: int8, N: 1, H: 5, C: 17, W: 9}\n"
    (case,) = build_text(tmp_path, text)
    assert case.id == "matmul/int8/N=1,H=5,C=17,W=9,A_zp=0,B_zp=0"
    assert [each.shape for each in case.subject.inputs[:2]] == [(1, 5, 17), (1, 17, 9)]


@pytest.mark.parametrize(
    ("profiles", "types"),
    [
        ("PRO-INT", {"int8", "int16", "int32"}),
        ("pro-fp,EXT-BF16", {"float16", "float32", "bfloat16"}),
    ],
)
def test_profiles_select_types(profiles, types):
    ids = tvgen("list", "--op", "negate", "--profile", profiles).stdout.split()
    assert {each.split("/")[1] for each in ids} == types


@pytest.mark.slow
def test_an_extension_that_an_attribute_needs_is_selected_apart():
    def modes(profiles):
        text = tvgen("list", "--op", "rescale", "--tier", "smoke", "--profile", profiles).stdout
        return {mode for mode in ("SINGLE", "DOUBLE", "INEXACT") if f"={mode}_ROUND" in text}

    assert modes("PRO-INT") == {"SINGLE"}
    assert modes("PRO-INT,EXT-DOUBLEROUND") == {"SINGLE", "DOUBLE"}


def test_a_rule_yields_a_node_just_past_its_limit(tmp_path):
    text = GRID.replace("accuracy", "rules:\n  short: A <= 1000\naccuracy")
    suite = build(tmp_path / "out", write_spec(tmp_path, text))
    (node,) = [case.subject for case in cases_of(suite) if case.rule == "short"]
    assert node.inputs[0].shape[0] == node.outputs[0].shape[0] == 1001


@pytest.mark.slow
def test_sizes_that_share_a_name_must_agree(tmp_path):
    broken = [case for case in cases_of(build(tmp_path, "--op", "matmul")) if case.rule]
    inner = [c for c in broken if c.subject.inputs[0].shape[2] != c.subject.inputs[1].shape[1]]
    assert inner
    assert {case.rule for case in inner} == {"B_shape"}
    assert not any(case.data for case in broken)
