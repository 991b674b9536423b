"""Backends that state layouts, right ones and ones with planted faults."""

import re
from dataclasses import replace

import numpy as np
import pytest

from checking import check
from layout_cases import CONV, INT4_NEGATE, INT4_PRODUCT, POINTWISE, case
from layout_kernels import (
    AssumesDenseRows,
    Blocked,
    Masked,
    Planar,
    SkipsLastColumn,
    StoresPastTheEnd,
)
from tiny_suites import ADD, CHAIN, CLAMP_NARROW, array, exact
from tvcheck import allocation
from tvcheck.harness.adapter import Backend
from tvcheck.reports.wording import details
from tvcheck.results.records import decode, encode
from tvcore.errors import UserError
from tvcore.model.case import DataSet

NIBBLES = "N K -> N K/2 low_first(K%2)"


def restated(backend, **layouts):
    return type("Mine", (backend,), {"layouts": backend.layouts | layouts})


def stating(layouts, kernel):
    return type("Mine", (), {"layouts": layouts, "prepare": lambda self, node: kernel})


def seen_by(backend, case):
    """The inputs of a right backend's first call."""
    calls = []

    class Watched(backend):
        def prepare(self, node):
            kernel = super().prepare(node)
            return lambda *arrays: (calls.append([a.copy() for a in arrays[0]]), kernel(*arrays))

    assert check(Watched, case).status == "pass"
    return calls[0]


def nibbles(packed):
    """Signed elements, the low half of each byte first."""
    return np.stack([(packed << 4).view(np.int8) >> 4, packed.view(np.int8) >> 4], -1)


@pytest.mark.parametrize("mode", sorted(Planar.modes))
@pytest.mark.parametrize(
    ("backend", "case"), [(Planar, CONV), (Blocked, POINTWISE), (Masked, POINTWISE)]
)
def test_right_kernels_pass_in_every_mode(backend, case, mode):
    assert check(backend, case, mode).status == "pass"


def test_a_kernel_gets_planes_and_blocks():
    x, weight = seen_by(Planar, CONV)
    assert x.tolist() == [[[[1, 2, 3], [4, 5, 6]], [[10, 20, 30], [40, 50, 60]]]]
    assert weight.tolist() == [[[[1, 0]], [[0, 1]]], [[[0, -1]], [[2, 0]]]]
    blocks = [[[[1, 2, 3, 4], [10, 20, 30, 40]]], [[[5, 0, 0, 0], [50, 0, 0, 0]]]]
    assert seen_by(Blocked, POINTWISE)[0].tolist() == [blocks]
    assert np.isnan(seen_by(Masked, POINTWISE)[0][0, 1, 0, :, 1:]).all()


def test_a_mismatch_gives_the_stored_index_beside_the_logical_one():
    outcome = check(SkipsLastColumn, CONV, diagnose=True, pictures=True)
    line = (
        "output[0, 0, 0, 1] (logical [0, 0, 1, 0]): expected 32.0, got nan (poison: never written)"
    )
    assert line in details(outcome)
    assert outcome.symptoms == ("unwritten",)
    assert "only the last index of axis OW is wrong" in outcome.evidence.where
    picture = outcome.evidence.picture
    assert (picture.names, picture.axes) == (("N", "OC", "OH", "OW"), (2, 3))
    assert picture.expected.tolist() == [[21, 32], [54, 65]]
    assert decode(encode(outcome)).mismatch == outcome.mismatch


def test_a_store_past_the_packed_output_is_an_overrun():
    outcome = check(StoresPastTheEnd, POINTWISE)
    assert outcome.message == "overrun: 16 bytes changed, up to 16 past the end of output"


def test_guards_lie_around_the_stored_array():
    sizes = []
    check(stating(Blocked.layouts, lambda _, out: sizes.append(allocation(out[0])[:2])), POINTWISE)
    # Two pixels of one block of four floats.
    assert (sizes[0][0].size, sizes[0][1]) == (256 + 32 + 256, 256)


def test_pitches_apply_to_the_stored_rows():
    assert check(AssumesDenseRows, CONV).status == "pass"
    assert check(AssumesDenseRows, CONV, "strided").message.startswith("padding overwritten")


def test_a_kernel_that_relies_on_unstated_zeros_is_asked_and_not_blamed():
    with pytest.raises(UserError, match=r'padding of input, .* "N C/4 H W C%4; pad=0"'):
        check(restated(Blocked, input="N C/4 H W C%4"), POINTWISE)


def test_reading_padding_that_may_hold_anything_fails():
    outcome = check(restated(Blocked, input="N C/4 H W C%4; pad=any"), POINTWISE)
    assert outcome.symptoms == ("values",)
    assert outcome.message.endswith("it reads the padding of input, and passes if that holds zeros")


def test_a_fault_that_zeros_do_not_mend_is_a_failure():
    class Doubles(restated(Blocked, input="N C/4 H W C%4")):
        def compute(self, x, weight):
            return 2 * super().compute(x, weight)

    wrong = "4 of 4 elements of output wrong"
    note = "its result depends on the padding of input, which holds poison"
    assert check(Doubles, POINTWISE).message == f"{wrong}; {note}"
    assert check(restated(Doubles, input=Blocked.layouts["input"]), POINTWISE).message == wrong


def test_a_fault_that_comes_and_goes_is_not_put_down_to_padding():
    class WrongAtFirst(Masked):
        layouts = Masked.layouts | {"input": "N C/4 H W C%4"}

        def prepare(self, node):
            kernel, errors = super().prepare(node), [1]

            def first_call_is_wrong(inputs, outputs):
                kernel(inputs, outputs)
                outputs[0][0, 0, 0, 0, 0] += errors.pop() if errors else 0

            return first_call_is_wrong

    assert check(WrongAtFirst, POINTWISE).message == "1 of 4 elements of output wrong"


@pytest.mark.parametrize(
    ("backend", "pad", "start"),
    [
        (Blocked, "0", ""),
        (Blocked, "kept", "padding not kept: 4 elements changed, first output[0, 0, 0, 0, 2]"),
        (Masked, "any", ""),
        (Masked, "0", "padding wrong: 4 elements other than 0, first output[0, 0, 0, 0, 2]"),
    ],
)
def test_an_outputs_padding_is_held_to_what_its_layout_states(backend, pad, start):
    outcome = check(restated(backend, output=f"N C/4 H W C%4; pad={pad}"), POINTWISE)
    assert outcome.message.startswith(start) and outcome.failed == bool(start)


def test_a_function_takes_packed_transposed_weights_and_returns_a_stored_array():
    def run(node, inputs):
        x, packed = inputs
        assert node.inputs[1].shape == (2, 3)
        assert packed.dtype == np.uint8 and packed.tolist() == [[0xE1, 0x79], [0x03, 0x0F]]
        weight = nibbles(packed).transpose(1, 0, 2).reshape(2, 4)[:, :3]
        return (weight @ x.T).astype(np.int32)

    run.layouts = {"weight": "K/2 N low_first(K%2); pad=0", "output": "N M"}
    assert check(run, INT4_PRODUCT).status == "pass"
    del run.layouts["output"]
    assert check(run, INT4_PRODUCT).message == "output has the shape [2, 1]; expected [1, 2]"


def test_swapped_nibbles_and_a_counted_half_byte_fail():
    def kernel(inputs, outputs):
        x, weight = inputs[0], nibbles(inputs[1]).reshape(2, 4)
        outputs[0][...] = x @ weight[:, :3].T + weight[:, 3]

    def outcome(text):
        return check(stating({"weight": f"N K/2 {text}"}, kernel), INT4_PRODUCT)

    assert outcome("low_first(K%2); pad=0").status == "pass"
    assert outcome("high_first(K%2); pad=0").symptoms == ("values",)
    assert "reads the padding of weight" in outcome("low_first(K%2); pad=any").message


def negate(inputs, outputs):
    halves = -nibbles(inputs[0]).view(np.uint8)
    outputs[0][...] = (halves[..., 0] & 15) | (halves[..., 1] << 4)


@pytest.mark.parametrize(("mask", "place"), [(0x0F, "low"), (0xF0, "high")])
def test_an_unwritten_nibble_shows_in_every_call(mask, place):
    def kernel(inputs, outputs):
        before = outputs[0][0, 0] & mask
        negate(inputs, outputs)
        outputs[0][0, 0] = outputs[0][0, 0] & (255 - mask) | before

    layouts = {"input1": NIBBLES, "output": NIBBLES}
    assert check(stating(layouts, negate), INT4_NEGATE).status == "pass"
    # This mode uses only the first kind of poison.
    outcome = check(stating(layouts, kernel), INT4_NEGATE, "repeat")
    assert outcome.symptoms == ("unwritten",)
    assert details(outcome)[-1].startswith(f"output[0, 0], {place} nibble (logical")


def test_in_place_needs_the_outputs_layout():
    def kernel(inputs, outputs):
        assert np.shares_memory(inputs[0], outputs[0])
        negate(inputs, outputs)

    alike = {"input1": f"{NIBBLES}; pad=0", "output": f"{NIBBLES}; pad=0"}
    assert check(stating(alike, kernel), INT4_NEGATE, "inplace").status == "pass"
    outcome = check(stating({"input1": NIBBLES}, kernel), INT4_NEGATE, "inplace")
    assert outcome.status == "unsupported" and "has the output's layout" in outcome.message


def test_a_stride_of_zero_goes_to_the_stored_axis_that_repeats():
    inputs = {"input1": ([[1, 2, 3], [4, 5, 6]], "int32"), "input2": ([[10], [20]], "int32")}
    wide = case("add", "wide", inputs, ("output", [[11, 12, 13], [24, 25, 26]], "int32"))
    rows = array([[1, 2, 3], [1, 2, 3]]), array([[5], [7]])
    repeating = DataSet("rows", rows, (exact([[6, 7, 8], [8, 9, 10]]),))
    strides = set()

    def kernel(inputs, outputs):
        strides.update((n, a.strides) for n, a in enumerate(inputs) if 0 in a.strides)
        np.add(*inputs, out=outputs[0])

    layouts = dict.fromkeys(("input1", "input2", "output"), "H W -> W H")
    both = replace(wide, data=(*wide.data, repeating))
    assert check(stating(layouts, kernel), both, "views").status == "pass"
    assert strides == {(0, (4, 0)), (1, (0, 4))}


def test_a_graph_is_laid_out_node_by_node():
    class Padded:
        def layouts(self, node):
            names = [each.name for each in node.inputs + node.outputs]
            return None if node.op == "dim" else dict.fromkeys(names, "C -> C/4 C%4")

        def prepare(self, node):
            def kernel(inputs, outputs):
                if node.op == "dim":
                    outputs[0][...] = len(inputs[0])
                else:
                    assert outputs[0].shape == (1, 4)
                    {"add": np.add, "sub": np.subtract}[node.op](*inputs, out=outputs[0])

            return kernel

    assert check(Padded, CHAIN).status == "pass"


def test_differences_are_stated_in_logical_terms():
    class Differs(Planar):
        def compute(self, x, weight):
            return super().compute(x, weight) + np.float32([0, 1])[:, None, None]

        def differences(self, node, inputs):
            assert inputs[0].shape == (1, 2, 3, 2)
            yield {"reason": "channel 1", "source": "here", "where": np.array([False, True])}

    assert check(Differs, CONV).difference.reason == "channel 1"


def test_a_dump_has_the_stored_arrays_too(tmp_path):
    check(Blocked, POINTWISE, dump=tmp_path)
    saved = {path.stem: np.load(path).tolist() for path in tmp_path.rglob("*.npy")}
    stored = [[[[[15, 4, 0, 0], [150, 40, 0, 0]]]]]
    assert saved["output.stored_computed"] == saved["output.stored_expected"] == stored
    assert saved["output.computed"] == [[[[15, 4], [150, 40]]]]
    assert saved["input.stored_input"][0][1] == [[[5, 0, 0, 0], [50, 0, 0, 0]]]


def test_layouts_need_fit_only_the_nodes_that_the_backend_takes():
    def run(node, inputs):
        if node.op != "clamp":
            raise NotImplementedError
        return np.clip(inputs[0], -2, 3)

    run.layouts = {"input": "N C H W -> N H W C"}
    assert check(run, ADD).status == check(Planar, ADD).status == "unsupported"
    with pytest.raises(UserError, match=r"test_runs.py:\d+:\d+: .* names 4 axes, and it has 1"):
        check(run, CLAMP_NARROW)


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"layout": {"input": "N C H W"}}, "layout is never read; name it layouts"),
        ({"Layouts": lambda self, node: {}}, "Layouts is never read"),
        ({"layouts": "N C H W"}, 'write: layouts = {"input"'),
        ({"layouts": {"input": "N (C"}}, 'expected ")"'),
    ],
)
def test_a_wrong_member_is_refused_when_the_backend_loads(members, words):
    with pytest.raises(UserError, match=re.escape(words)):
        Backend(type("Mine", (), {"prepare": print, **members}))


def test_a_helper_may_be_named_layout():
    assert not Backend(
        type("Mine", (), {"prepare": print, "layout": lambda self, array: 0})
    ).layouts
