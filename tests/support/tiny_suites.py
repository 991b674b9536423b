"""Small cases whose results were worked out by hand, for testing the checker."""

import numpy as np

from tvcore import Graph, Node, Operand, Step
from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES
from tvcore.suite.writer import publish, staging, write_part

INT, FLOAT = (("PRO-INT",),), (("PRO-FP",),)


def array(values, type="int32"):
    return np.array(values, TYPES[type].dtype)


def exact(values, type="int32", name="output"):
    return Expected(name, type, array(values, type))


def operand(name, shape, type="int32"):
    return Operand(name, tuple(shape), type)


def binary_node(op, shape, type="int32", result=None):
    inputs = operand("input1", shape, type), operand("input2", shape, type)
    return Node(op, {}, inputs, (operand("output", shape, result or type),))


def binary(op, label, rows, type="int32", result=None):
    """`rows` maps each data set's name to its two inputs and its output."""
    data = tuple(
        DataSet(name, (array(a, type), array(b, type)), (exact(c, result or type),))
        for name, (a, b, c) in rows.items()
    )
    node = binary_node(op, data[0].inputs[0].shape, type, result)
    profile = FLOAT if TYPES[type].is_float else INT
    return Case(f"{op}/{type}/{label}", node, {}, profile, data, () if result else (0, 1))


def clamp(low, high, first, second):
    tensor = [operand(name, [4], "int8") for name in ("input", "output")]
    attrs = {"min_val": low, "max_val": high, "nan_mode": "PROPAGATE"}
    data = (
        DataSet("rising", (array([-9, -1, 2, 9], "int8"),), (exact(first, "int8"),)),
        DataSet("falling", (array([7, 4, -4, -7], "int8"),), (exact(second, "int8"),)),
    )
    node = Node("clamp", attrs, (tensor[0],), (tensor[1],))
    return Case(f"clamp/int8/min={low},max={high}", node, {}, INT, data)


ADD = binary(
    "add",
    "2x3",
    {
        "small": (
            [[1, 2, 3], [4, 5, 6]],
            [[10, 20, 30], [40, 50, 60]],
            [[11, 22, 33], [44, 55, 66]],
        ),
        "signs": ([[-1, 0, 1], [7, -7, 9]], [[3, 3, -5], [1, -1, -2]], [[2, 3, -4], [8, -8, 7]]),
    },
)
ADD_ROW = binary(
    "add", "2", {"small": ([1, 2], [3, 4], [4, 6]), "signs": ([-1, 2], [3, -4], [2, -2])}
)
ADD_SCALAR = binary("add", "scalar", {"small": (1, 2, 3), "signs": (-5, 1, -4)})
ADD_FLOAT = binary(
    "add",
    "3",
    {
        "halves": ([0.5, 1.5, -2], [0.25, 1, 4], [0.75, 2.5, 2]),
        "specials": ([np.nan, -np.inf, 3], [1, 1, 4], [np.nan, -np.inf, 7]),
    },
    "float32",
)
ADD_INVALID = Case(
    "add/invalid/broadcastable",
    Node("add", {}, (operand("input1", [2]), operand("input2", [3])), (operand("output", [3]),)),
    {},
    INT,
    rule="broadcastable",
)
GREATER = binary(
    "greater",
    "2",
    {"mixed": ([1, 5], [2, 4], [False, True]), "ties": ([3, 3], [2, 3], [True, False])},
    result="bool",
)
CLAMP_NARROW = clamp(-2, 3, [-2, -1, 2, 3], [3, 3, -2, -2])
CLAMP_WIDE = clamp(-5, 6, [-5, -1, 2, 6], [6, 4, -4, -5])
# One ulp of float32 is 2**-25 at 1/3 and 2**-26 at 1/5.
RECIPROCAL = Case(
    "reciprocal/float32/2",
    Node(
        "reciprocal", {}, (operand("input1", [2], "float32"),), (operand("output", [2], "float32"),)
    ),
    {},
    FLOAT,
    (
        DataSet(
            "odd",
            (array([3, 5], "float32"),),
            (Expected("output", "float32", np.array([1 / 3, 1 / 5]), "ulp"),),
        ),
    ),
)


def _graph_case(graph, rows, calls=1):
    """`rows` maps each data set's name to its inputs and all its tensors."""
    data = tuple(
        DataSet(name, tuple(map(array, inputs)), tuple(tensors))
        for name, (inputs, tensors) in rows.items()
    )
    return Case(f"graph/{graph.name}", graph, {}, INT, data, calls=calls)


def _step(op, a, b, output, shape=(1,), result=None):
    return Step(binary_node(op, shape, result=result), (a, b), (output,))


def _chain():
    """(a + b) - c, and the length of the sum."""
    dim = Node("dim", {"axis": 0}, (operand("input1", [2]),), (operand("output", [1], "shape"),))
    steps = (
        _step("add", "a", "b", "sum", [2]),
        Step(dim, ("sum",), ("length",)),
        _step("sub", "sum", "c", "rest", [2]),
    )
    graph = Graph(
        "chain", tuple(operand(name, [2]) for name in "abc"), steps, (operand("rest", [2]),)
    )

    def tensors(sum, rest):
        return exact(sum, name="sum"), exact([2], "shape", "length"), exact(rest, name="rest")

    rows = {
        "small": (([1, 2], [10, 20], [3, 4]), tensors([11, 22], [8, 18])),
        "signs": (([-1, 5], [2, -9], [7, -6]), tensors([1, -4], [-6, 2])),
    }
    return _graph_case(graph, rows)


def _loop():
    """Adds 2 to x while 3 is greater than x."""
    x = operand("x", [1])
    limit, two = (
        Operand("limit", (1,), "int32", array([3])),
        Operand("two", (1,), "int32", array([2])),
    )
    compare = _step("greater", "limit", "x", "go", result="bool")
    cond = Graph("cond", (x, limit), (compare,), (operand("go", [1], "bool"),))
    body = Graph("body", (x, two), (_step("add", "x", "two", "next"),), (operand("next", [1]),))
    end = operand("end", [1])
    loop = Node("while_loop", {"cond_graph": cond, "body_graph": body}, (x,), (end,))
    graph = Graph("loop", (x,), (Step(loop, ("x",), ("end",)),), (end,))
    twice = [exact([run < 2], "bool", f"cond[{run}].go") for run in range(3)]
    twice += [exact([2], name="body[0].next"), exact([4], name="body[1].next")]
    rows = {
        "twice": (([0],), [*twice, exact([4], name="end")]),
        "never": (([5],), [exact([False], "bool", "cond[0].go"), exact([5], name="end")]),
    }
    return _graph_case(graph, rows)


def _counter():
    """Adds x to a variable that starts at 100, in each of two calls."""
    x, total, name = operand("x", [1]), operand("total", [1]), {"name": "count"}
    declared = name | {"var_shape": [1], "type": "INT32", "initial_value": [100]}
    steps = (
        Step(Node("variable", declared, (), ()), (), ()),
        Step(Node("variable_read", name, (), (operand("output1", [1]),)), (), ("old",)),
        _step("add", "old", "x", "total"),
        Step(Node("variable_write", name, (operand("input1", [1]),), ()), ("total",), ()),
    )
    names = "old", "total", "counter[1].old", "counter[1].total"

    def tensors(*values):
        return [exact([value], name=name) for name, value in zip(names, values, strict=True)]

    rows = {
        "up": (([1],), tensors(100, 101, 101, 102)),
        "down": (([-5],), tensors(100, 95, 95, 90)),
    }
    return _graph_case(Graph("counter", (x,), steps, (total,)), rows, calls=2)


CHAIN, LOOP, COUNTER = _chain(), _loop(), _counter()
NODES = (
    ADD,
    ADD_ROW,
    ADD_SCALAR,
    ADD_FLOAT,
    ADD_INVALID,
    CLAMP_NARROW,
    CLAMP_WIDE,
    GREATER,
    RECIPROCAL,
)
EVERYTHING = (*NODES, CHAIN, LOOP, COUNTER)


def write_suite(folder, cases=EVERYTHING):
    """A part for each operator, in the order in which they first appear."""
    with staging(folder) as stage:
        ops = dict.fromkeys(case.op for case in cases)
        parts = [write_part(stage, op, [case for case in cases if case.op == op]) for op in ops]
        publish(stage, parts, {"tier": "smoke", "seed": 7})
    return folder
