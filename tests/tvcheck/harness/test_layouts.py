"""The layouts of the modes strided and views, and how many calls a large case gets."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

from checking import check, with_kernel
from tiny_suites import ADD, array, binary, binary_node, exact, operand
from tvcheck import allocation
from tvcheck.compare.buffers import Buffer, Placement, footprint_of
from tvcheck.harness import broadcasts, views
from tvcore import Node
from tvcore.model.case import Case, DataSet
from tvcore.suite.selection import MODES


def sums(shape, label=""):
    a = np.arange(np.prod(shape)).reshape(shape)
    return binary("add", f"{shape}{label}", {"up": (a, 7 * a, 8 * a), "down": (-a, 3 * a, 2 * a)})


def calls_of(case, mode):
    """The arrays of each call to a right kernel, inputs first."""
    calls = []

    def kernel(inputs, outputs):
        calls.append([*inputs, *outputs])
        outputs[0][...] = inputs[0] + inputs[1]

    assert check(with_kernel(kernel), case, mode).status == "pass"
    return calls


ROW_AND_COLUMN = Case(
    "add/int32/2x1,1x3",
    Node("add", {}, (operand("a", [2, 1]), operand("b", [1, 3])), (operand("output", [2, 3]),)),
    {},
    (),
    (
        DataSet(
            "small",
            (array([[10], [20]]), array([[1, 2, 3]])),
            (exact([[11, 12, 13], [21, 22, 23]]),),
        ),
    ),
)


def test_each_contiguous_operand_is_alone_aligned_and_alone_not_at_each_alignment():
    seen = {
        tuple(each.ctypes.data % 64 for each in call)
        for number in range(80)
        for call in calls_of(sums((400,), number), "strided")[3:]
    }
    alone = [np.eye(3, dtype=int)[index] for index in range(3)]
    moved = [*alone, *(1 - each for each in alone)]
    assert seen == {tuple(shift * each) for shift in (4, 8, 16, 32) for each in moved}


@pytest.mark.parametrize("mode", ["plain", "repeat", "concurrent", "inplace"])
def test_the_other_modes_keep_operands_contiguous_and_aligned(mode):
    for call in calls_of(sums((20, 20)), mode):
        assert all(each.flags.c_contiguous and not each.ctypes.data % 64 for each in call)


def test_in_strided_a_kernel_may_keep_the_first_layout_that_it_meets():
    class Plans:
        def prepare(self, node):
            plans = set()

            def kernel(inputs, outputs):
                plans.add(tuple((a.strides, a.ctypes.data % 64) for a in inputs + outputs))
                assert len(plans) == 1
                outputs[0][...] = inputs[0] + inputs[1]

            return kernel

    assert check(Plans, sums((20, 20)), "strided").status == "pass"


@pytest.mark.parametrize("shape", [(), (1,), (5,), (1, 4, 1), (3, 4), (2, 3, 4, 5), (2,) * 6])
def test_a_view_gives_each_element_its_own_address_in_little_memory(shape):
    node, size = binary_node("add", shape), int(np.prod(shape))
    for seed in range(20):
        for draw in (views.tangled, views.usual):
            for strides in filter(None, (each.strides for each in draw(node, Random(seed)))):
                offsets = np.tensordot(strides, np.indices(shape), axes=1)
                assert len(np.unique(offsets)) == size and offsets.max() < 8 * size


def test_the_usual_views_are_those_of_pytorch():
    node = binary_node("add", (2, 3, 4, 5))
    drawn = {each.strides for seed in range(100) for each in views.usual(node, Random(seed))}
    assert drawn >= {
        (60, 20, 1, 4),  # empty(2, 3, 5, 4).mT
        (60, 5, 15, 1),  # empty(2, 4, 3, 5).transpose(1, 2)
        (60, 4, 1, 12),  # empty(2, 5, 3, 4).movedim(1, -1)
        (60, 1, 15, 3),  # channels_last
        (120, 40, 5, 1),  # empty(2, 3, 8, 5)[:, :, :4]
        (120, 40, 10, 2),  # empty(2, 3, 4, 10)[..., ::2]
    }


def test_a_kernel_that_knows_only_a_pitch_fails_only_on_views():
    def kernel(inputs, outputs):
        a, b = (as_strided(each, strides=(each.strides[0], 4)) for each in inputs)
        outputs[0][...] = a + b

    assert check(with_kernel(kernel), ADD, "strided").status == "pass"
    outcome = check(with_kernel(kernel), ADD, "views")
    assert outcome.status == "fail" and outcome.phase.startswith("run with input1 at strides [")


@pytest.mark.parametrize(
    ("strides", "at", "message"),
    [
        ((2, 5), 8, "padding overwritten: 1 byte changed, first after x[1, 1]"),
        ((2, 5), 10, "input changed: 1 byte written, first at x[0, 2]"),
        ((0, 1), 2, "input changed: 1 byte written, first at x[0, 2]"),
    ],
)
def test_a_stray_write_is_located_in_a_view(strides, at, message):
    x = operand("x", [2, 3], "int8")
    buffer = Buffer(x, footprint_of(x, 16, Placement(1, strides)))
    buffer.load(bytes(6), b"\xa5")
    memory, offset, _ = allocation(buffer.array)
    assert buffer.damage() is None and (offset, memory[offset + 3]) == (17, 0xA5)
    memory[offset + at] = 1
    assert buffer.damage() == message


def test_only_an_input_that_repeats_bit_for_bit_gets_a_stride_of_zero():
    nan = np.nan
    inputs = [[1, 2], [1, 2]], [[nan, nan], [nan, nan]], [[0.0, -0.0]], [[1, 1], [2, 3]]
    data = DataSet("", tuple(array(each, "float32") for each in inputs), ())
    assert broadcasts.repeats(data) == {0: (0,), 1: (0, 1)}
    rows = {"first": ([1, 2], [3, 4], [4, 6]), "flat": ([5, 5], [3, 4], [8, 9])}
    last = calls_of(binary("add", "flat", rows), "views")[-1]
    assert [each.strides for each in last] == [(0,), (4,), (4,)]


def test_an_elementwise_node_also_runs_with_its_inputs_expanded():
    last = calls_of(ROW_AND_COLUMN, "views")[-1]
    assert [(each.shape, each.strides) for each in last[:2]] == [((2, 3), (4, 0)), ((2, 3), (0, 4))]
    assert not broadcasts.expanded(replace(ROW_AND_COLUMN.subject, op="matmul"))[1]


def test_a_backend_may_decline_the_expanded_node():
    def run(node, inputs):
        if inputs[0].shape == inputs[1].shape:
            raise NotImplementedError
        return inputs[0] + inputs[1]

    assert check(run, ROW_AND_COLUMN, "views").status == "pass"


def test_a_large_case_gets_few_calls():
    case = sums((150, 150))
    counts = {mode: len(calls_of(case, mode)) for mode in MODES[:-1]}
    assert counts == {
        "plain": 3,
        "repeat": 3,
        "concurrent": 3,
        "strided": 2,
        "views": 1,
        "inplace": 2,
    }


def test_a_large_result_is_judged_again_when_it_changes():
    calls = []

    def kernel(inputs, outputs):
        outputs[0][...] = inputs[0] + inputs[1]
        calls.append(None)
        outputs[0][-1] += len(calls) == 3

    assert check(with_kernel(kernel), sums((300_000,))).mismatch.first.index == (299_999,)
