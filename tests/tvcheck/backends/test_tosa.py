import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tosa_tools.tosa_serializer as ts

import worked_examples
from tvcheck.backends.tosa import Tosa
from tvcore import Graph, Node, Operand, Step
from tvcore.errors import UserError
from tvcore.formats.tosa import as_graph, serialize
from worked_examples import HIGH, INVALID_TOSA, OURS, TOSA, dims, example, i32

pytestmark = pytest.mark.tools


@pytest.mark.parametrize("name", TOSA)
def test_results_are_those_worked_out_by_hand_and_nothing_is_printed(name, capfd):
    TOSA[name].check(TOSA[name].run(Tosa()))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", TOSA)
def test_the_model_confirms_the_shapes_of_a_valid_node(name):
    node = worked_examples.without_output_shapes(TOSA[name].node)
    assert Tosa().infer(node) == [array.shape for array in TOSA[name].expected]


@pytest.mark.parametrize("reason", INVALID_TOSA)
def test_the_model_refuses_an_invalid_node(reason):
    with pytest.raises(ValueError, match=r"the model refuses it: .*(ERROR_IF|validation error)"):
        Tosa().infer(INVALID_TOSA[reason])


@pytest.mark.parametrize("name", OURS)
def test_our_own_operators_are_unsupported(name):
    for method in (Tosa().prepare, Tosa().infer):
        with pytest.raises(NotImplementedError, match="TOSA does not define"):
            method(OURS[name].node)


@pytest.mark.parametrize(
    "undefined",
    [
        example("add", [i32(HIGH), i32(1)], i32(0)),
        example("log2_ceil_shape", [dims([0])], dims([0])),
    ],
    ids=["binding", "program"],
)
def test_undefined_behaviour_is_an_error(undefined):
    with pytest.raises(RuntimeError, match=r"undefined behaviour.*REQUIRE"):
        undefined.run(Tosa())


@pytest.mark.parametrize(
    ("name", "version"), [("an empty const_shape", "1.0.0"), ("dim", "1.1.0d")]
)
def test_the_version_is_the_oldest_that_has_the_operator(name, version):
    reader = ts.TosaSerializer()
    assert reader.deserializeFlatbuffer(serialize(as_graph(TOSA[name].node)))
    assert reader.getGraphTosaVersion().to_string() == version


def test_a_missing_package_names_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "tosa_tools.tosa_reference_model", None)
    with pytest.raises(UserError, match=r'pip install "\.\[tosa\]"'):
        Tosa()


def test_the_description_has_the_version():
    assert "tosa-tools 2026.11" in Tosa().describe()


REFUSE_BOTH_WAYS = """
from tvcheck.backends.tosa.kernel import Kernel
from tvcore.formats.tosa import as_graph
from worked_examples import INVALID_TOSA, TOSA
graph = as_graph(INVALID_TOSA["but must have"])
for isolated in (False, True):
    outcome = Kernel(graph, isolated).run(TOSA["add broadcasts both ways"].inputs)
    assert outcome.status and "debugger" not in outcome.log
"""


def test_an_invalid_graph_never_starts_gdb(tmp_path, monkeypatch):
    monkeypatch.delenv("TOSA_MODEL_NO_BACKTRACE", raising=False)
    gdb, mark = tmp_path / "gdb", tmp_path / "started"
    gdb.write_text(f"#!/bin/sh\n: > '{mark}'\n")
    gdb.chmod(0o755)
    search = {"PATH": str(tmp_path), "PYTHONPATH": str(Path(worked_examples.__file__).parent)}
    command = [sys.executable, "-c", REFUSE_BOTH_WAYS]
    subprocess.run(command, env=os.environ | search, check=True, timeout=120)
    assert not mark.exists()


def named(name, shape=(), type_name="int32", value=None):
    array = None if value is None else worked_examples.tensor(type_name, value).value
    return Operand(name, shape, type_name, array)


def step(op, inputs, outputs, **attrs):
    names = [tuple(each.name for each in operands) for operands in (inputs, outputs)]
    return Step(Node(op, attrs, tuple(inputs), tuple(outputs)), *names)


def call(kernel, graph, *values):
    inputs = [np.array(value, each.dtype) for value, each in zip(values, graph.inputs, strict=True)]
    outputs = [np.zeros(each.shape, each.dtype) for each in graph.outputs]
    kernel(inputs, outputs)
    return [output.tolist() for output in outputs]


X, Y, Z, GO = named("x"), named("y"), named("z"), named("go", type_name="bool")


def test_a_computed_shape_feeds_reshape():
    x, y = named("x", (2, 3)), named("y", (3, 2))
    rows, columns, both = (
        named(n, (size,), "shape") for n, size in zip("rcb", (1, 1, 2), strict=True)
    )
    steps = (
        step("dim", [x], [rows], axis=0),
        step("dim", [x], [columns], axis=1),
        step("concat_shape", [columns, rows], [both]),
        step("reshape", [x, replace(both, value=np.array([3, 2]))], [y]),
    )
    graph = Graph("g", (x,), steps, (y, both))
    results = call(Tosa().prepare_graph(graph), graph, [[1, 2, 3], [4, 5, 6]])
    assert results == [[[1, 2], [3, 4], [5, 6]], [3, 2]]


def test_cond_if_takes_either_branch():
    ten = named("ten", value=10)
    add_ten = Graph("then", (X, ten), (step("add", [X, ten], [Y]),), (Y,))
    keep = Graph("else", (X,), (), (X,))
    choice = step("cond_if", [GO, X], [Y], then_graph=add_ten, else_graph=keep)
    graph = Graph("g", (GO, X), (choice,), (Y,))
    kernel = Tosa().prepare_graph(graph)
    assert [call(kernel, graph, go, 1) for go in (True, False)] == [[11], [1]]


def test_while_loop_doubles_until_its_limit():
    limit, last = named("limit"), named("last")
    below = Graph("cond", (X, limit), (step("greater", [limit, X], [GO]),), (GO,))
    double = Graph("body", (X, limit), (step("add", [X, X], [Y]),), (Y, limit))
    loop = step("while_loop", [X, limit], [Y, last], cond_graph=below, body_graph=double)
    graph = Graph("g", (X, limit), (loop, step("sub", [Y, X], [Z])), (Z,))
    kernel = Tosa().prepare_graph(graph)
    assert [call(kernel, graph, 3, most) for most in (20, 0)] == [[21], [0]]


def test_a_variable_lasts_from_call_to_call_of_one_kernel():
    x, old, new = (named(name, (1,), "float16") for name in ("x", "old", "new"))
    steps = (
        step("variable", [], [], name="sum", var_shape=[1], type="FP16", initial_value=[100]),
        step("variable_read", [], [old], name="sum"),
        step("add", [old, x], [new]),
        step("variable_write", [new], [], name="sum"),
    )
    graph = Graph("g", (x,), steps, (old,))
    first, second = Tosa().prepare_graph(graph), Tosa().prepare_graph(graph)
    results = [call(kernel, graph, [1]) for kernel in (first, first, second, first)]
    assert results == [[[100]], [[101]], [[100]], [[102]]]
