from math import nan

from tvcore import Node
from tvcore.formats.mlir import to_mlir
from worked_examples import constant, f16, node_of


def test_a_constant_is_embedded_as_bits_and_is_no_argument():
    text = to_mlir(node_of("add", [f16([0, 0]), constant("float16", -0.0, nan)], [f16([0, 0])]))
    assert "@main(%0: tensor<2xf16>) -> (tensor<2xf16>)" in text
    assert "dense<[0x8000, 0x7E00]> : tensor<2xf16>" in text


def test_a_name_stays_text():
    attrs = {"name": 'a"b', "var_shape": [1], "type": "INT8", "initial_value": [-3]}
    text = to_mlir(Node("variable", attrs, (), ()))
    assert text.startswith('tosa.variable @"a\\22b" = dense<[-3]> : tensor<1xi8>\n')
