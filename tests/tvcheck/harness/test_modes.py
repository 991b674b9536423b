import sys
import threading
import time
import weakref
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from checking import check, with_kernel
from tiny_suites import (
    ADD,
    ADD_FLOAT,
    ADD_INVALID,
    ADD_ROW,
    ADD_SCALAR,
    CLAMP_NARROW,
    CLAMP_WIDE,
    GREATER,
    NODES,
    binary,
    write_suite,
)
from tvcheck import allocation
from tvcheck.backends.cpu import Cpu
from tvcheck.harness import threads
from tvcheck.harness.adapter import Backend
from tvcheck.harness.heartbeat import Heartbeat
from tvcheck.harness.partners import Partners
from tvcore.suite.reader import Suite
from tvcore.suite.selection import MODES

DATA_MODES = MODES[:-1]


def add(inputs, outputs):
    outputs[0][...] = inputs[0] + inputs[1]


def flat(array, extra=0):
    """The memory from an array's first element on, as a kernel with a raw pointer sees it."""
    memory, offset, _ = allocation(array)
    return memory[offset : offset + (array.size + extra) * array.itemsize].view(array.dtype)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("case", [c for c in NODES if c.data], ids=lambda case: case.id)
def test_a_right_backend_passes(case, mode):
    assert check(Cpu, case, mode).status == "pass"


@pytest.mark.parametrize("mode", DATA_MODES)
@pytest.mark.parametrize("case", [ADD, ADD_SCALAR, ADD_FLOAT], ids=lambda case: case.id)
def test_a_right_function_passes(case, mode):
    assert check(lambda node, inputs: inputs[0] + inputs[1], case, mode).status == "pass"


@pytest.mark.parametrize("mode", DATA_MODES)
def test_one_element_off_fails_in_every_mode(mode):
    def kernel(inputs, outputs):
        add(inputs, outputs)
        outputs[0][1, 2] += 1

    outcome = check(with_kernel(kernel), ADD, mode)
    assert (outcome.status, outcome.mismatch.wrong) == ("fail", 1)
    assert outcome.mismatch.first.index == (1, 2)


def test_a_mismatch_names_the_first_and_the_worst_element():
    def run(node, inputs):
        return inputs[0] + inputs[1] + np.int32([[0, 1, 0], [0, -9, 2]])

    outcome = check(run, ADD)
    mismatch, first, worst = outcome.mismatch, outcome.mismatch.first, outcome.mismatch.worst
    assert (outcome.data, mismatch.tensor) == ("small", "output")
    assert (mismatch.wrong, mismatch.total) == (3, 6)
    assert (first.index, first.expected, first.actual) == ((0, 1), "22", "23")
    assert (worst.index, worst.expected, worst.actual) == ((1, 1), "55", "46")
    assert not first.poison


def test_an_unwritten_element_is_called_poison():
    def kernel(inputs, outputs):
        outputs[0][:, :2] = (inputs[0] + inputs[1])[:, :2]

    first = check(with_kernel(kernel), ADD).mismatch.first
    assert (first.index, first.actual, first.poison) == ((0, 2), str(0xA5A5A5A5 - 2**32), True)


def test_poison_is_never_a_right_result():
    nans = binary("add", "nan", {"nans": ([np.nan], [1], [np.nan])}, "float32")
    top = binary("add", "top", {"ends": ([126, -127, -90], [1, -1, -1], [127, -128, -91])}, "int8")
    for case in (nans, top, GREATER):
        seen = []

        def kernel(inputs, outputs, case=case, seen=seen):
            expected = case.data[len(seen) % len(case.data)].outputs[0]
            seen.append(expected.accepts(outputs[0]).any())
            outputs[0][...] = expected.value

        assert check(with_kernel(kernel), case).status == "pass"
        assert seen == [False] * 3


def test_each_case_meets_each_poison_in_a_fixed_order():
    seen = []

    def kernel(inputs, outputs):
        seen.append((str(outputs[0][2]), str(flat(inputs[0], 1)[-1])))
        add(inputs, outputs)

    assert check(with_kernel(kernel), ADD_FLOAT).status == "pass"
    assert seen == [(text, text) for text in ("nan", "3.4028235e+38", "-3.4028235e+38")]


def test_an_accumulated_output_fails():
    def kernel(inputs, outputs):
        outputs[0] += inputs[0] + inputs[1]

    assert check(with_kernel(kernel), ADD).mismatch.wrong == 6


def test_a_maximum_that_starts_from_the_output_fails():
    def kernel(inputs, outputs):
        np.maximum(outputs[0], inputs[0] + inputs[1], out=outputs[0])

    assert check(with_kernel(kernel), ADD).mismatch.first.actual == "2147483647"


def test_any_nonzero_byte_is_true():
    def kernel(inputs, outputs):
        outputs[0].view(np.uint8)[...] = 255 * (inputs[0] > inputs[1])

    assert check(with_kernel(kernel), GREATER).status == "pass"


@pytest.mark.parametrize(
    ("side", "at", "message"),
    [
        ("outputs", 24, "overrun: 1 byte changed, up to 1 past the end of output"),
        ("outputs", 24 + 255, "overrun: 1 byte changed, up to 256 past the end of output"),
        ("outputs", -3, "underrun: 1 byte changed, up to 3 before output"),
        ("inputs", 24, "overrun: 1 byte changed, up to 1 past the end of input1"),
        ("inputs", 16, "input changed: 1 byte written, first at input1[1, 1]"),
    ],
)
def test_a_stray_write_is_located(side, at, message):
    def kernel(inputs, outputs):
        add(inputs, outputs)
        memory, offset, _ = allocation({"inputs": inputs, "outputs": outputs}[side][0])
        memory[offset + at] = 0

    outcome = check(with_kernel(kernel), ADD)
    assert (outcome.status, outcome.message) == ("fail", message)


def test_a_guard_copied_from_an_input_shows():
    def kernel(inputs, outputs):
        flat(outputs[0], 1)[:] = flat(inputs[0], 1)
        add(inputs, outputs)

    assert check(with_kernel(kernel), ADD).message.startswith("overrun: 4 bytes")


def test_a_read_past_an_input_shows():
    def kernel(inputs, outputs):
        outputs[0][...] = inputs[0] + inputs[1] + 0 * flat(inputs[0], 1)[-1]

    assert check(with_kernel(kernel), ADD_FLOAT).mismatch.first.actual == "nan"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x.reshape(3, 2), "output has the shape [3, 2]; expected [2, 3]"),
        (lambda x: x[None], "output has the shape [1, 2, 3]; expected [2, 3]"),
        (lambda x: x.astype(np.int64), "output has the type int64; expected int32"),
        (lambda x: (x, x), "it returned 2 arrays; expected 1"),
        (lambda x: None, "it returned 0 arrays; expected 1"),
        (lambda x: [x.tolist()], "output is a list; expected a NumPy array"),
    ],
)
def test_a_function_must_return_the_right_arrays(spoil, message):
    outcome = check(lambda node, inputs: spoil(inputs[0] + inputs[1]), ADD)
    assert (outcome.status, outcome.message) == ("fail", message)


def test_an_exception_is_a_crash_at_the_backends_own_line():
    def run(node, inputs):
        return np.stack([inputs[0], inputs[1][0]])

    outcome = check(run, ADD)
    assert (outcome.status, outcome.data) == ("crash", "small")
    assert outcome.message.startswith("ValueError: ")
    assert outcome.message.endswith(f"(at {__file__}:{run.__code__.co_firstlineno + 1})")


def test_not_implemented_is_unsupported_except_from_a_kernel():
    def refuse(*_):
        raise NotImplementedError

    assert check(refuse, ADD).status == "unsupported"
    assert check(type("Mine", (), {"prepare": refuse}), ADD).status == "unsupported"
    assert check(with_kernel(refuse), ADD).status == "crash"


def test_a_cache_keyed_by_address_fails_only_on_repeat():
    class Stale:
        def prepare(self, node):
            last = {}

            def kernel(inputs, outputs):
                if last.get("input") is not inputs[0]:
                    last.update(input=inputs[0], sum=inputs[0] + inputs[1])
                outputs[0][...] = last["sum"]

            return kernel

    assert check(Stale, ADD).status == "pass"
    assert check(Stale, ADD, "repeat").phase == "run again at the same addresses"


def repeat_with_partners(target, case, folder, cases=NODES):
    suite, backend = Suite.open(write_suite(folder, cases)), Backend(target)
    partners = Partners(suite, backend, Heartbeat())
    partners.part = [part.op for part in suite.parts].index(case.op)
    return check(target, case, "repeat", partners=partners)


@pytest.mark.parametrize("keep", [dict.__setitem__, dict.setdefault], ids=["last", "first"])
def test_attributes_shared_between_nodes_fail_only_on_repeat(keep, tmp_path):
    class Shared:
        def __init__(self):
            self.attrs = {}

        def prepare(self, node):
            keep(self.attrs, node.op, node.attrs)
            if node.op != "clamp":
                raise NotImplementedError
            return self.kernel

        def kernel(self, inputs, outputs):
            attrs = self.attrs["clamp"]
            outputs[0][...] = inputs[0].clip(attrs["min_val"], attrs["max_val"])

    assert check(Shared(), CLAMP_WIDE).status == "pass"
    assert repeat_with_partners(Shared(), CLAMP_WIDE, tmp_path).status == "fail"


def test_state_that_a_first_call_sets_for_all_nodes_fails_on_repeat(tmp_path):
    class Lazy:
        def prepare(self, node):
            unsent = [node.attrs]

            def kernel(inputs, outputs):
                self.attrs = unsent.pop() if unsent else self.attrs
                outputs[0][...] = inputs[0].clip(self.attrs["min_val"], self.attrs["max_val"])

            return kernel

    assert check(Lazy(), CLAMP_WIDE).status == "pass"
    assert repeat_with_partners(Lazy(), CLAMP_WIDE, tmp_path).status == "fail"


def test_state_shared_with_another_operator_fails_on_repeat(tmp_path):
    class Shared:
        def prepare(self, node):
            self.function = {"add": np.add, "greater": np.greater}[node.op]
            return lambda inputs, outputs: np.copyto(outputs[0], self.function(*inputs))

    assert check(Shared(), ADD).status == "pass"
    assert repeat_with_partners(Shared(), ADD, tmp_path).status == "fail"


def test_wrong_and_raising_partners_are_not_held_against_a_case(tmp_path):
    seen = []

    def run(node, inputs):
        seen.append(node.op)
        return inputs[0].clip(-2, 3) if node.op == "clamp" else 1 // 0

    assert repeat_with_partners(run, CLAMP_NARROW, tmp_path).status == "pass"
    assert set(seen) == {"add", "clamp", "greater", "reciprocal"}


def test_scratch_shared_between_threads_fails_only_on_concurrent():
    class Scratch:
        def prepare(self, node):
            return self.kernel

        def kernel(self, inputs, outputs):
            self.left = inputs[0]
            outputs[0][...] = self.left + inputs[1]

    assert check(Scratch, ADD, "repeat").status == "pass"
    assert check(Scratch, ADD, "concurrent").status == "fail"


def wake_late(monkeypatch, delays):
    """Delay the threads, in the order in which they start."""
    set_trace = threads._set_trace

    def set_trace_late(tracer):
        time.sleep(delays.pop(0) if delays else 0)
        set_trace(tracer)

    monkeypatch.setattr(threads, "_set_trace", set_trace_late)


def test_a_race_shows_though_threads_wake_late(monkeypatch):
    scratch = {}

    def kernel(value, output, _):
        scratch["value"] = value
        output.append(scratch["value"])

    wake_late(monkeypatch, [0, 0.06, 0.03])
    outputs = [[], [], []]
    calls = [SimpleNamespace(invoke=partial(kernel, n, own)) for n, own in enumerate(outputs)]
    threads.invoke_together(kernel, calls, 0)
    assert outputs != [[0], [1], [2]]


def test_the_last_thread_does_not_take_a_wait_for_a_late_one_as_a_stall(monkeypatch):
    order = []

    def kernel(number, _):
        order.append(number)

    wake_late(monkeypatch, [0, 0.1])
    calls = [SimpleNamespace(invoke=partial(kernel, number)) for number in range(3)]
    threads.invoke_together(kernel, calls, 0.06)
    assert order[-1] == 2


def test_threads_pause_at_each_of_the_backends_lines_and_nowhere_else(monkeypatch):
    """There are few pauses, so any that the checker's or NumPy's lines used would hide races."""
    paused_in = []

    def note_pause(_):
        paused_in.append(sys._getframe(3).f_code.co_name)

    def kernel(inputs, outputs):
        total = np.sum(inputs, axis=0)
        outputs[0][...] = total

    monkeypatch.setattr(
        "tvcheck.harness.threads.time", SimpleNamespace(sleep=note_pause, monotonic=time.monotonic)
    )
    assert check(with_kernel(kernel), ADD, "concurrent").status == "pass"
    assert paused_in == ["kernel"] * 6  # Two lines in each of three threads.


def test_a_kernel_that_locks_its_scratch_passes_on_concurrent():
    lock, scratch, callers = threading.Lock(), {}, set()

    def kernel(inputs, outputs):
        with lock:
            callers.add(threading.get_ident())
            scratch["left"] = inputs[0]
            outputs[0][...] = scratch["left"] + inputs[1]

    assert check(with_kernel(kernel), ADD, "concurrent").status == "pass"
    assert len(callers) == 3


def test_an_exception_in_a_thread_is_a_crash():
    outcome = check(with_kernel(lambda inputs, outputs: 1 // 0), ADD, "concurrent")
    assert outcome.status == "crash" and outcome.message.startswith("ZeroDivisionError")


def test_assumed_contiguity_fails_only_on_strided():
    def kernel(inputs, outputs):
        flat(outputs[0])[:] = flat(inputs[0]) + flat(inputs[1])

    assert check(with_kernel(kernel), ADD).status == "pass"
    outcome = check(with_kernel(kernel), ADD, "strided")
    assert outcome.message.startswith("padding overwritten: ") and outcome.mismatch
    assert "first after output[0, 2]" in outcome.message


def test_only_strided_has_odd_pitches_and_unaligned_bases():
    layouts = []

    def kernel(inputs, outputs):
        layouts.append([(a.strides[0] // 4, a.ctypes.data % 64) for a in outputs + inputs])
        add(inputs, outputs)

    check(with_kernel(kernel), ADD)
    assert layouts == [[(3, 0)] * 3] * 3
    check(with_kernel(kernel), ADD, "strided")
    assert layouts[3:5] == [[(5, 4), (7, 12), (9, 20)], [(5, 0), (7, 0), (9, 0)]]


@pytest.mark.parametrize("first", [0, 1])
def test_a_read_after_a_write_fails_only_in_place(first):
    def kernel(inputs, outputs):
        outputs[0][...] = inputs[first]
        outputs[0] += inputs[1 - first]

    assert check(with_kernel(kernel), ADD).status == "pass"
    outcome = check(with_kernel(kernel), ADD, "inplace")
    assert (outcome.status, outcome.phase) == ("fail", f"run in place over input{2 - first}")


def validate(infer, case):
    members = {"prepare": None, "infer": lambda self, node: infer(node)}
    outcome = check(type("Mine", (), members), case, "validate")
    return outcome.status, outcome.message


def test_infer_must_not_need_a_configured_output():
    def infer(node):
        if node.outputs[0].shape is None:
            raise ValueError(f"{node.outputs[0]} is not configured")
        return [node.outputs[0].shape]

    assert validate(infer, ADD) == ("fail", "it refuses a valid node: int32[?] is not configured")


def test_infer_must_give_the_right_shapes():
    assert validate(lambda node: [[2, 3]], ADD) == ("pass", "")
    assert validate(lambda node: [(3, 2)], ADD)[1].endswith("[(3, 2)]; expected [(2, 3)]")
    assert "a shape for each output" in validate(lambda node: (2, 3), ADD)[1]
    assert validate(lambda node: [node.outputs[0].shape], ADD)[0] == "fail"


def test_infer_must_refuse_an_invalid_node_with_a_value_error():
    assert check(Cpu, ADD_INVALID, "validate").status == "pass"
    assert validate(lambda node: [(3,)], ADD_INVALID) == (
        "fail",
        "it accepts a node that breaks the rule broadcastable",
    )
    assert validate(lambda node: {}["axis"], ADD_INVALID)[0] == "crash"


def test_a_backend_without_infer_is_unsupported_in_validate():
    assert check(with_kernel(add), ADD_INVALID, "validate").status == "unsupported"


@pytest.mark.parametrize("mode", DATA_MODES)
def test_empty_tensors_and_nodes_without_outputs_run(mode):
    empty = binary("add", "empty", {"nothing": ([], [], [])}, "shape")
    assert check(with_kernel(add), empty, mode).status == "pass"
    data = tuple(replace(each, outputs=()) for each in ADD_ROW.data)
    silent = replace(ADD_ROW, subject=replace(ADD_ROW.subject, outputs=()), data=data, inplace=())
    assert check(lambda node, inputs: None, silent, mode).status == "pass"


def test_a_threads_trace_function_outlives_its_use():
    """Python 3.11 borrows it across a garbage collection, and would crash on a freed one."""
    alive = []

    def kernel(inputs, outputs):
        if tracer := sys.gettrace():
            tracer = weakref.ref(tracer)
            sys._getframe().f_trace = None
            sys.settrace(None)
            alive.append(tracer() is not None)
        np.add(*inputs, out=outputs[0])

    assert check(with_kernel(kernel), ADD, "concurrent").status == "pass"
    assert alive and all(alive)
