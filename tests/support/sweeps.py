"""Many small cases of one made-up operator, `double`, whose result is twice its input."""

import itertools

import numpy as np

from tiny_suites import FLOAT, INT, array, exact, operand
from tvcheck.diagnosis.groups import diagnose
from tvcheck.harness.adapter import Backend
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcheck.results.outcome import Result
from tvcore import Node
from tvcore.model.case import Case, DataSet
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Filter, select
from tvcore.suite.writer import publish, staging, write_part

WIDTHS = (1, 3, 7, 8, 9, 12, 16, 17, 21)
PADS = ([0, 0], [1, 0], [0, 2], [1, 1])


def double(op, type, rows, width, pad):
    shape = rows, width
    first = np.arange(rows * width).reshape(shape) + 1
    inputs = {"rising": first, "falling": -3 * first}
    if type == "float32":
        inputs["specials"] = np.where(first % 2, np.nan, first + 0.5)
    data = tuple(
        DataSet(name, (array(x, type),), (exact(2 * x, type),)) for name, x in inputs.items()
    )
    ends = (operand("input", shape, type),), (operand("output", shape, type),)
    id = f"{op}/{type}/{rows}x{width},pad={pad[0]}-{pad[1]}"
    profile = FLOAT if type == "float32" else INT
    return Case(id, Node(op, {"pad": pad}, *ends), {}, profile, data, (0,))


def write_sweep(folder, ops=("double",)):
    """144 cases for each operator."""
    points = list(itertools.product(("int32", "float32"), (1, 3), WIDTHS, PADS))
    with staging(folder) as stage:
        parts = [write_part(stage, op, [double(op, *each) for each in points]) for op in ops]
        publish(stage, parts, {"tier": "smoke", "seed": 0, "tiles": [4, 8, 16]})
    return folder


def diagnosed(folder, spoil, modes=("plain",), ops=("double",)):
    """The groups for a backend that doubles, and then lets `spoil(node, x, y, right)` store."""

    class Spoilt:
        def prepare(self, node):
            def kernel(inputs, outputs):
                right = 2 * inputs[0]
                if not spoil(node, inputs[0], outputs[0], right):
                    outputs[0][...] = right

            return kernel

    suite, harness, results = Suite.open(folder), Harness(Backend(Spoilt()), diagnose=True), []
    readers = [suite.read(part) for part in suite.parts]
    for entry in select(suite, Filter(ops)):
        trial = Trial(harness, readers[entry.address[0]].case(entry.address[1]))
        results += [Result(entry, mode, trial.run(mode)) for mode in modes]
    return diagnose(suite, results)
