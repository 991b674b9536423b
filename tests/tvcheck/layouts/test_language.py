"""The layout language, against stored arrays that were worked out by hand."""

import re
from pathlib import Path

import numpy as np
import pytest

from operator_table import LISTED
from tiny_suites import array, operand
from tvcheck.layouts import parse_layout, stored_node, stored_shape
from tvcheck.layouts.axis_names import AXES
from tvcheck.layouts.storage import storage_of
from tvcore import Node, Operand
from tvcore.errors import UserError
from tvcore.userfiles.document import Place

DOCS = Path(__file__).parents[3] / "docs"


def node_of(shape, type="int32", op="mine", name="x"):
    zero_point = Operand("x_zp", (1,), "int8", array([-3], "int8"))
    inputs = operand(name, shape, type), zero_point
    return Node(op, {"block": 4, "scale": 0.5}, inputs, (operand("output", shape, type),))


@pytest.mark.parametrize(
    ("text", "type", "logical", "stored"),
    [
        ("N K -> K N", "int32", [[1, 2, 3], [4, 5, 6]], [[1, 4], [2, 5], [3, 6]]),
        ("... C -> C ...", "int32", [[[1, 2]], [[3, 4]]], [[[1], [3]], [[2], [4]]]),
        ("... C -> C (...)", "int32", [[[1, 2]], [[3, 4]]], [[1, 3], [2, 4]]),
        ("W C -> C/2, W, C%2", "int32", [[1, 2, 3], [4, 5, 6]],
            [[[1, 2], [4, 5]], [[3, 0], [6, 0]]]),
        ("W C -> (C//2 W) C%2", "int32", [[1, 2, 3], [4, 5, 6]], [[1, 2], [4, 5], [3, 0], [6, 0]]),
        ("C -> (C/4 C%4)", "bool", [True, True], [True, True, False, False]),
        ("K -> K/2 low_first(K%2)", "int4", [1, -2, -7], [0xE1, 0x09]),
        ("K -> K/2 high_first(K%2)", "int4", [1, -2, -7], [0x1E, 0x90]),
        ("K -> K/2 low_first(K%2)", "float4_e2m1", [0.5, -6], [0xF1]),
        ("K -> K/block K%block/2 low_first(K%2)", "uint4", [1, 2, 3, 4, 15],
            [[0x21, 0x43], [0x0F, 0]]),
        # Element j with j + 4, and then AWQ's order: 0, 2, 4, 6, 1, 3, 5, 7.
        ("K -> K/8 K%4 low_first(K/4%2)", "uint4", range(8), [[0x40, 0x51, 0x62, 0x73]]),
        ("K -> (K/8 K%2 K/4%2) low_first(K/2%2)", "uint4", range(8), [0x20, 0x64, 0x31, 0x75]),
    ],
)  # fmt: skip
def test_a_layout_puts_each_element_where_its_text_says(text, type, logical, stored):
    logical = array(logical, type)
    node = node_of(logical.shape, type)
    packing = storage_of({"x": text}, node).packings[0]
    packed = packing.pack(logical, bytes(logical.itemsize))
    assert packed.tolist() == stored
    assert stored_shape({"x": text}, node, "x") == np.shape(stored)
    assert stored_node({"x": text}, node).inputs[0].dtype == packed.dtype
    assert packing.unpack(packed, logical.dtype).tobytes() == logical.tobytes()
    elements = packing.elements(packed, logical.dtype)
    assert all(elements[packing.position(at)] == logical[at] for at in np.ndindex(logical.shape))


def test_the_manuals_layouts_have_their_libraries_shapes():
    rows = re.findall(
        r"^\| ([A-Z][^|]*) \|[^|]*\| `([^`]*)`", (DOCS / "layouts.md").read_text(), re.M
    )
    texts = dict(rows)
    image = node_of((2, 3, 5, 6), op="conv2d", name="input")
    weights = Node("block_matmul", {"block": 16}, (operand("weight", (3, 40), "uint4"),), ())
    for title, node, shape in [
        ("NCHW", image, (2, 6, 3, 5)),
        ("NC4HW4", image, (2, 2, 3, 5, 4)),
        ("The same as an RGBA image", image, (6, 10, 4)),
        ("Rows padded to a multiple of 8", image, (2, 3, 5, 8)),
        ("ONNX Runtime's MatMulNBits", weights, (3, 3, 8)),
        ("GGUF's order, element j with j + 16", weights, (3, 2, 16)),
    ]:
        name = node.inputs[0].name
        assert stored_shape({name: texts[title]}, node, name) == shape


def test_empty_tensors_and_scalars_have_layouts():
    for shape, text, stored in [((0, 3), "N C -> C/2 N C%2", (2, 0, 2)), ((), "(...)", (1,))]:
        packing = storage_of({"x": text}, node_of(shape)).packings[0]
        packed = packing.pack(np.ones(shape, np.int32), bytes(4))
        assert (packed.shape, packing.unpack(packed, np.int32).shape) == (stored, shape)


def test_an_optional_operand_may_have_a_layout_where_the_node_lacks_it():
    node = node_of((1, 2, 3, 4), op="attention", name="query")
    stored = stored_node({"query": "B S H D", "mask": "B S H L"}, node)
    assert stored.inputs[0].shape == (1, 3, 2, 4)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "it has no axes"),
        ("NCHW", 'unknown axis "NCHW"; its axes are OC KH KW IC, with spaces'),
        ("OC IC H V", 'unknown axis "V"'),
        ("OC C H W", '"C" may be OC or IC'),
        ("OC IC H", 'leaves out "KW"'),
        ("OC IC H W W", 'uses a part of "KW" twice'),
        ("OC H W IC/4", "add IC%4"),
        ("OC H W IC%4", "add IC/4"),
        ("OC H W IC/8 IC%2", "add IC/2%4"),
        ("OC H W IC/4 IC%3", "blocks must nest"),
        ("OC H W IC/4 IC%4/3 IC%3", "3 does not divide 4"),
        ("OC H W IC/0 IC%0", "0 is no size of a block"),
        ("OC H W IC/blok IC%blok", 'did you mean "block"'),
        ("OC H W IC/scale IC%scale", "scale is no number"),
        ("OC/65536 OC%65536 H W IC/65536 IC%65536", "elements of padding"),
        ("OC H W IC/2 low_first(IC%2)", "only 4-bit elements"),
        ("OC H low_first(IC%2) W IC/2", "put it last"),
        ("OC (H W IC", 'expected ")", found the end'),
        ("OC H*W IC", 'found "*"'),
        ("IC ...", '"..." stands for no axis'),
        ("A B -> B A", "names 2 axes, and it has 4"),
        ("A B B D -> A B D", '"B" comes twice'),
        ("A B C D -> A B C E", 'unknown axis "E"'),
        ("OC IC H W; padding=0", "comes one setting"),
        ("OC IC H W; pad=zero", 'unknown word "zero"'),
        ("OC IC H W; pad=0.5", "no exact value of int8"),
        ("OC IC H W; pad=200", "no exact value of int8"),
        ("OC IC H W; pad=kept", "pad=kept is for outputs"),
        ("OC " * 200, "at most 400 characters"),
    ],
)
def test_a_wrong_layout_is_refused_at_its_place(text, words):
    node = node_of((2, 3, 3, 5), "int8", "conv2d", "weight")
    with pytest.raises(UserError, match=f"^conv.yaml:7:3: in the layout .*{re.escape(words)}"):
        stored_node({"weight": parse_layout(text, Place(Path("conv.yaml"), 7, 3))}, node)


@pytest.mark.parametrize(
    ("layouts", "words"),
    [
        ({"ouput": "..."}, 'unknown operand "ouput"; did you mean "output"?'),
        ({"x": "K N"}, "its axes have no names; name them first"),
        ({"x": "N K -> N K/4 low_first(K%4)"}, "a byte holds two elements"),
        ({"x": "N K -> K low_first(N)"}, "a byte holds two elements"),
    ],
)
def test_layouts_that_do_not_fit_an_operator_of_ones_own_are_refused(layouts, words):
    with pytest.raises(UserError, match=re.escape(words)):
        stored_node(layouts, node_of((2, 8), "uint4"))


def test_padding_may_hold_a_constant_operands_value():
    assert storage_of({"x": "C -> C/2 C%2; pad=x_zp"}, node_of((3,), "int8")).packings[0].pad == -3


def test_axes_are_named_as_the_operator_page_names_them():
    page, named = (DOCS / "operators.md").read_text(), {}
    for op, section in re.findall(r"^### (\w+)\n(.*?)(?=^#|\Z)", page, re.M | re.S):
        for name, axes in re.findall(r"`(\w+): \w+\[([^`]*?)\](?: if [^`]*)?`", section):
            if op in LISTED and re.search(r"\b[A-Z]|\*outer", axes):
                words = [axis.split()[0] for axis in axes.replace("*outer", "...").split(", ")]
                named.setdefault(op, {})[name] = " ".join(words)
    assert named == {op: axes for op, axes in AXES.items() if op in LISTED}
