"""Small cases with bounds for `--precision`, and with ties, all worked out by hand."""

from dataclasses import replace

import numpy as np

from tiny_suites import FLOAT, array, binary, exact, operand
from tvcore import Node
from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected


def allowing(case, distances, unbuilt=()):
    """The case, where each freedom in `distances` allows an error of that much."""

    def widened(expected):
        declared = {
            key: replace(expected, value=expected.reference, unit=np.array(float(distance)))
            for key, distance in distances.items()
        }
        return replace(expected, declared=declared)

    data = tuple(replace(each, outputs=tuple(map(widened, each.outputs))) for each in case.data)
    freedoms = {freedom for key in (*distances, *unbuilt) for freedom in key.split("+")}
    return replace(case, data=data, freedoms=tuple(sorted(freedoms)), built_for=tuple(distances))


def sums(length):
    """1 + 2, and 5 + 2, in every element."""
    rows = {
        name: ([a] * length, [2] * length, [a + 2] * length) for name, a in (("a", 1), ("b", 5))
    }
    return binary("add", str(length), rows, "float32")


SMALL = [allowing(sums(length), {"add=tf32": 1, "add=bfloat16": 8}) for length in (1, 2)]
LARGE = allowing(sums(9), {}, unbuilt=["add=tf32", "add=bfloat16"])
ALL_NAN = binary("add", "nan", {"nan": ([np.nan, 1, 1, 1], [1] * 4, [np.nan, 2, 2, 2])}, "float32")
_INDICES = Expected("indices", "int32", array([0, 2, 1]), ties=array([0, 1, 0, 1, 1]))
TOP_K = Case(
    "top_k/float32/5",
    Node(
        "top_k",
        {"k": 3},
        (operand("input", [5], "float32"),),
        (operand("values", [3], "float32"), operand("indices", [3])),
    ),
    {},
    FLOAT,
    (
        DataSet(
            "ties",
            (array([9, 5, 9, 5, 5], "float32"),),
            (exact([9, 9, 5], "float32", "values"), _INDICES),
        ),
    ),
)
