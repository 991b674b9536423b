"""The shapes of real layers, among the plans of the standard tier."""

import itertools
import math
from functools import cache

import numpy as np
import pytest

from building import build_text, tvgen
from tvgen.plan.choices import Choices, Settings
from tvgen.plan.planner import plan
from tvgen.spec.catalog import Catalog

DOUBLED = """\
op: add
types: [{T: float32}]
vary: {R: small, C: tails}
inputs: {input1: "T[R, C]", input2: "T[R, C]"}
outputs: {output: "T[R, C]"}
accuracy: {ulp: 0.5}
"""


@cache
def planned(op):
    spec, *_ = Catalog.open([]).select([op])
    return spec, [case for case in plan(spec, Settings()) if not case.invalid]


def float32_sizes(op, *names):
    cases = (case for case in planned(op)[1] if "/float32/" in case.id)
    return [tuple(case.params[name] for name in names) for case in cases]


def test_a_product_is_aligned_then_off_on_each_axis_and_has_vectors():
    sizes = float32_sizes("matmul", "H", "C", "W")
    for width in (8, 16, 32, 64, 128):
        found = {tuple(size % width != 0 for size in each) for each in sizes if min(each) > 6}
        assert found >= {(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)}
    assert {(1, 128, 128), (128, 128, 1)} <= set(sizes)


def test_a_product_is_deep_and_uneven_under_a_whole_tile():
    """Where kernels split the sum, and must add what is left over."""
    sizes = float32_sizes("matmul", "H", "C", "W")
    assert any(min(h, w) >= 16 and c > 1024 and c % 4 for h, c, w in sizes)


@pytest.mark.slow
def test_each_small_window_comes_with_each_usual_padding():
    found = set(float32_sizes("max_pool2d", "kernel", "stride", "pad"))
    for taps, stride in itertools.product((1, 2, 3, 4, 5, 7), (1, 2)):
        for before, after in ((0, 0), ((taps - 1) // 2, taps // 2), (taps // 2, taps // 2)):
            assert ((taps, taps), (stride, stride), (before, after) * 2) in found


@pytest.mark.parametrize("op", ["mul", "matmul", "reduce_sum", "gather", "rms_norm"])
def test_each_family_passes_a_million_elements_and_65535_on_an_axis(op):
    spec, cases = planned(op)
    choices = Choices(spec, Settings())
    free = [case for case in cases if not case.given]
    assert max(size for case in free for _, size in choices.tensors(case.row)) > 2**20
    shapes = (spec.inputs[0].shapes(choices.scope(case.row))[0] for case in free)
    assert any(max(shape, default=0) > 65535 < math.prod(shape) // 2 for shape in shapes)


def test_a_million_elements_take_little_room_and_have_the_right_sums(tmp_path):
    vast = [c for c in build_text(tmp_path, DOUBLED) if c.data[0].inputs[0].size > 2**20]
    assert vast and sum(path.stat().st_size for path in tmp_path.rglob("*.safetensors")) < 10**6
    for data in (data for case in vast for data in case.data):
        first, second = data.inputs
        assert len(np.unique(first)) > 200
        np.testing.assert_array_equal(data.outputs[0].value, first.astype(float) + second)


def test_each_special_value_of_a_product_meets_each_other(tmp_path):
    text = "extends: matmul\ncases: [{T: float32, N: 1, H: 15, C: 3, W: 15}]"
    (data,) = [d for d in build_text(tmp_path, text)[0].data if d.name == "special_pairs"]
    tiny, huge = np.finfo(np.float32).smallest_subnormal, np.finfo(np.float32).max
    wanted = {str(np.float32(x)) for x in (np.nan, np.inf, -np.inf, 0.0, -0.0, tiny, huge, -huge)}
    assert {*map(str, data.inputs[0][0, :, -1])} & {*map(str, data.inputs[1][0, -1])} >= wanted


def test_a_graph_has_a_case_with_more_than_256_channels():
    path = next(p for p in Catalog.open([]).paths if p.stem == "conv_block")
    assert ",OC=320," in tvgen("list", path).stdout


def test_each_way_to_broadcast_three_axes_meets_rows_of_whole_vectors():
    pairs = float32_sizes("add", "shape1", "shape2")
    whole = [b for a, b in pairs if len(a) == 3 and min(a) > 1 and a[-1] % 16 == 0]
    assert len({tuple(size == 1 for size in shape) for shape in whole}) == 8


def test_each_axis_of_an_image_is_joined_with_all_sizes_multiples_of_four():
    found = float32_sizes("concat", "shape", "axis", "others")
    packed = {(len(s), axis) for s, axis, more in found if not any(n % 4 for n in s + more)}
    assert packed >= {(rank, axis) for rank in (2, 3, 4) for axis in range(rank)}


def test_a_video_of_large_frames_is_padded_in_depth():
    cases = [case.params for case in planned("pad")[1] if len(case.params["shape"]) == 5]
    assert any(math.prod(p["shape"][3:]) > 1 << 16 and p["before"][2] for p in cases)
