from dataclasses import replace

import numpy as np
import pytest

from checking import check
from tiny_suites import ADD, CHAIN, COUNTER, LOOP
from tvcheck.backends.cpu import Cpu


def faulty(op, spoil):
    class Faulty(Cpu):
        def prepare(self, node):
            right = super().prepare(node)

            def kernel(inputs, outputs):
                right(inputs, outputs)
                if node.op == op:
                    outputs[0][...] = spoil(outputs[0])

            return kernel

    return Faulty


def whole(function, base=Cpu):
    class Whole(base):
        def prepare_graph(self, graph):
            return lambda inputs, outputs: np.copyto(outputs[0], function(*inputs))

    return Whole


@pytest.mark.parametrize("mode", ["plain", "repeat"])
@pytest.mark.parametrize("case", [CHAIN, LOOP, COUNTER], ids=lambda case: case.id)
def test_a_right_backend_passes_node_by_node(case, mode):
    assert check(Cpu, case, mode).status == "pass"


@pytest.mark.parametrize(("op", "node"), [("add", "sum = add"), ("sub", "rest = sub")])
def test_the_first_wrong_node_is_named(op, node):
    outcome = check(faulty(op, lambda x: x + 1), CHAIN)
    assert (outcome.status, outcome.node, outcome.data) == ("fail", node, "small")


def test_a_condition_that_is_always_true_does_not_loop_for_ever():
    assert check(faulty("greater", lambda x: True), LOOP).node == "cond[2].go = greater"


def test_each_call_of_a_graph_is_judged():
    outcome = check(faulty("add", lambda x: np.minimum(x, 101)), COUNTER)
    assert outcome.node == "counter[1].total = add"


def test_one_unsupported_node_makes_the_graph_unsupported():
    def run(node, inputs):
        if node.op != "add":
            raise NotImplementedError
        return inputs[0] + inputs[1]

    assert check(run, CHAIN).status == "unsupported"
    assert check(run, COUNTER).status == "pass"


def test_a_backend_that_offers_to_gets_the_graph_whole():
    assert check(whole(lambda a, b, c: a + b - c, faulty("add", abs)), CHAIN).status == "pass"


def test_a_declined_graph_runs_node_by_node():
    class Declines(faulty("add", abs)):
        def prepare_graph(self, graph):
            raise NotImplementedError

    assert check(Declines, CHAIN).node == "sum = add"


def test_a_whole_graphs_failure_is_traced_to_a_node_if_there_is_one():
    def wrong(a, b, c):
        return abs(a + b) - c

    traced, fused = check(whole(wrong, faulty("add", abs)), CHAIN), check(whole(wrong), CHAIN)
    assert (traced.data, traced.node, traced.mismatch.tensor) == ("signs", "sum = add", "rest")
    assert (fused.status, fused.node) == ("fail", "")
    assert fused.message.endswith("node by node, the graph passes")


def test_a_whole_graph_keeps_its_variables_for_one_data_set():
    class Counts(Cpu):
        def prepare_graph(self, graph):
            total = np.int32([100])
            return lambda inputs, outputs: np.copyto(outputs[0], np.add(total, inputs[0], total))

    assert check(Counts, COUNTER, "repeat").status == "pass"
    assert check(whole(lambda x: x + 100), COUNTER).mismatch.tensor == "counter[1].total"


@pytest.mark.parametrize("backend", [Cpu, whole(lambda a, b, c: a + b - c)])
def test_a_dump_holds_every_tensor_and_the_shape_values(backend, tmp_path):
    outcome = check(backend, CHAIN, dump=tmp_path)
    [folder] = tmp_path.glob("*/plain/small")
    assert np.load(folder / "a.input.npy").tolist() == [1, 2]
    for role in ("expected", "computed"):
        assert np.load(folder / f"sum.{role}.npy").tolist() == [11, 22]
        assert np.load(folder / f"rest.{role}.npy").tolist() == [8, 18]
    assert outcome.shape_values == ("small: length = [2]", "signs: length = [2]")


def test_a_dump_goes_past_a_wrong_tensor_and_keeps_nothing_stale(tmp_path):
    check(Cpu, CHAIN, dump=tmp_path)
    outcome = check(faulty("dim", lambda x: 1 // 0), CHAIN, dump=tmp_path)
    assert outcome.status == "crash"
    computed = sorted(path.name for path in tmp_path.rglob("small/*.computed.npy"))
    assert computed == ["rest.computed.npy", "sum.computed.npy"]
    outcome = check(faulty("dim", lambda x: x + 1), CHAIN, dump=tmp_path)
    assert outcome.shape_values[0] == "small: length = [3], expected [2]"


def test_no_name_leads_a_dump_out_of_its_folder(tmp_path):
    case = replace(ADD, id="../../up", data=(replace(ADD.data[0], name=".."),))
    check(faulty("add", lambda x: -x), case, dump=tmp_path / "a" / "b")
    [path] = tmp_path.rglob("output.computed.npy")
    assert path.parents[3] == tmp_path / "a" / "b"
    assert np.load(path)[0].tolist() == [-11, -22, -33]
