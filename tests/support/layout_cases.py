"""Small cases for backends that state layouts. Their results were worked out by hand."""

from tiny_suites import FLOAT, array, exact, operand
from tvcore import Node
from tvcore.model.case import Case, DataSet


def case(op, label, inputs, output, attrs=None, inplace=()):
    """`inputs` maps names to values and types, and `output` is a name, values and a type."""
    arrays = {name: array(*each) for name, each in inputs.items()}
    name, values, type = output
    expected = exact(values, type, name)
    operands = tuple(operand(name, each.shape, inputs[name][1]) for name, each in arrays.items())
    node = Node(op, attrs or {}, operands, (operand(name, expected.value.shape, type),))
    data = (DataSet("small", tuple(arrays.values()), (expected,)),)
    return Case(f"{op}/{type}/{label}", node, {}, FLOAT, data, inplace)


def conv(label, x, weight, output):
    inputs = {"input": ([x], "float32"), "weight": (weight, "float32")}
    return case("conv2d", label, inputs, ("output", [output], "float32"))


# The channels are x[w, 0] + x[w + 1, 1], and 2 x[w, 1] - x[w + 1, 0].
CONV = conv(
    "1x2",
    [[[1, 10], [2, 20], [3, 30]], [[4, 40], [5, 50], [6, 60]]],
    [[[[1, 0], [0, 1]]], [[[0, 2], [-1, 0]]]],
    [[[21, 18], [32, 37]], [[54, 75], [65, 94]]],
)
# Five channels in, and two out: the sum of all, and the last less the first.
POINTWISE = conv(
    "1x1",
    [[[1, 2, 3, 4, 5], [10, 20, 30, 40, 50]]],
    [[[[1, 1, 1, 1, 1]]], [[[-1, 0, 0, 0, 1]]]],
    [[[15, 4], [150, 40]]],
)
# An odd depth, so each row of packed weights ends with an unused half byte.
INT4_PRODUCT = case(
    "linear",
    "int4",
    {"input": ([[1, 10, 100]], "int32"), "weight": ([[1, -2, 3], [-7, 7, -1]], "int4")},
    ("output", [[281, -37]], "int32"),
)
# 5 is the low nibble of the poison 0xA5, and 7 is the type's highest value.
INT4_NEGATE = case(
    "negate",
    "3",
    {"input1": ([[-5, -7, 2]], "int4")},
    ("output", [[5, 7, -2]], "int4"),
    inplace=(0,),
)
