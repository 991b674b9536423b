"""The low-bit operators, against hand arithmetic and the packages gguf and gfloat."""

import gfloat
import gfloat.formats
import gguf
import numpy as np
import pytest

from reference_calls import assert_same, call, ints
from tvcore.model.node import Node, Operand
from tvcore.model.types import TYPES
from tvref.bounded import Arithmetic, Bounded
from tvref.bounded.arithmetic import Precision
from tvref.bounded.blocks import block_product
from tvref.gguf import FORMATS
from tvref.registry import references

MX_FORMATS = {
    "float4_e2m1": gfloat.formats.format_info_mxfp4_e2m1,
    "float6_e2m3": gfloat.formats.format_info_mxfp6_e2m3,
    "float6_e3m2": gfloat.formats.format_info_mxfp6_e3m2,
    "float8_e4m3": gfloat.formats.format_info_mxfp8_e4m3,
    "float8_e5m2": gfloat.formats.format_info_mxfp8_e5m2,
}


def run(op, inputs, types, outputs, **attrs):
    operands = [Operand("x", np.shape(x), type) for x, type in zip(inputs, types, strict=True)]
    node = Node(op, attrs, tuple(operands), tuple(Operand("y", (), type) for type in outputs))
    arrays = [np.array(x, TYPES[type].dtype) for x, type in zip(inputs, types, strict=True)]
    return references()[op](node, arrays)


@pytest.mark.parametrize("name", FORMATS)
def test_random_bytes_decode_as_the_gguf_package_decodes_them(name):
    type = gguf.GGMLQuantizationType[name]
    weights, size = gguf.GGML_QUANT_SIZES[type]
    rows = np.random.default_rng(0).integers(0, 256, (300, 2 * size), np.uint8)
    with np.errstate(all="ignore"):
        theirs = gguf.dequantize(rows, type)
        ours = np.subtract(*FORMATS[name].decode(rows)).astype(np.float32)
    # For MXFP4 their scale 255 is no NaN.
    is_finite = np.isfinite(theirs) & (np.isfinite(ours) | (name != "MXFP4"))
    assert ours.shape == (300, 2 * weights) and is_finite.mean() > 0.9
    np.testing.assert_array_equal(ours[is_finite], theirs[is_finite])


@pytest.mark.parametrize("name", FORMATS)
def test_packing_gives_back_every_bit(name):
    layout = FORMATS[name]
    rows = np.random.default_rng(1).integers(0, 256, (300, layout.bytes), np.uint8)
    with np.errstate(all="ignore"):
        rows = rows[np.isfinite(np.subtract(*layout.decode(rows))).all(1)]
    assert len(rows) > 250
    np.testing.assert_array_equal(layout.pack(layout.unpack(rows)), rows)


@pytest.mark.parametrize("type", MX_FORMATS)
def test_mx_quantize_agrees_with_gfloat(type):
    rng, format = np.random.default_rng(2), MX_FORMATS[type]
    # Few bits make ties, and the least powers reach the end of the scales.
    blocks = rng.integers(-64, 65, (40, 32)) * 2.0 ** rng.integers(-4, 1, (40, 32))
    blocks *= 2.0 ** np.linspace(-140, 120, 40).round()[:, None]
    blocks[0] = 0
    elements, scales = run(
        "mx_quantize", [blocks], ["float32"], [type, "float8_e8m0"], scale_rule="FLOOR"
    )
    for block, found, (scale,) in zip(blocks, elements, scales, strict=True):
        assert scale == gfloat.compute_scale_amax(format.etype.emax, block)
        assert_same(found, gfloat.round_ndarray(format.etype, block / scale, sat=True))


@pytest.mark.parametrize(
    ("rule", "largest", "scale", "element"),
    [("FLOOR", 7, 1, 6), ("CEIL", 7, 2, 4), ("CEIL", 6, 1, 6), ("CEIL", 3.25, 1, 3)],
)
def test_the_rule_ceil_keeps_a_block_within_the_largest_element(rule, largest, scale, element):
    block = [[largest] + [0] * 31]
    found = run(
        "mx_quantize", [block], ["float32"], ["float4_e2m1", "float8_e8m0"], scale_rule=rule
    )
    assert (found[0][0, 0], found[1].item()) == (element, scale)


@pytest.mark.parametrize(
    ("zero_points", "result"),
    # (1 * (9 - 8) + 2 * (6 - 8)) / 2 - 3 * 4 * (15 - 8), and the same with 1 and 15 for 8.
    [([], -85.5), ([[[1, 15]]], 9)],
)
def test_block_matmul_has_a_short_last_block(zero_points, result):
    inputs = [[[1, 2, 3]], [[9, 6, 15]], [[0.5, -4]], *zero_points]
    types = ["float32", "uint4", "float32", "uint4"][: len(inputs)]
    assert run("block_matmul", inputs, types, ["float32"], block=2)[0].item() == result


def test_quantized_conv2d_pads_with_the_zero_point_and_scales_each_channel():
    attrs = {"groups": 2, "pad": [0, 0, 1, 0], "stride": [1, 1], "dilation": [1, 1]}
    attrs |= {"rounding_mode": "SINGLE_ROUND", "min_val": 0, "max_val": 200}
    weight = ints(5, 2, 7, -3).reshape(2, 1, 2, 1)
    scales = ints(1 << 30, 1 << 30), ints(31, 29)
    found = call(
        "quantized_conv2d", [[[[13, 250]]]], weight, ints(1, 800), [10], *scales, [100],
        type="uint8", shape=(1, 1, 1, 2), **attrs,
    )  # fmt: skip
    # (3 * 2 + 1) / 2 rounds up to 4, and (240 * -3 + 800) * 2 is clamped.
    assert found.tolist() == [[[[104, 200]]]]


def test_quantized_softmax_counts_in_256ths_and_saturates():
    found = call("quantized_softmax", [[5, 4, 4], [127, 0, 0]], type="int8", input_scale=np.log(2))
    np.testing.assert_allclose(found, [[0, -64, -64], [127, -128, -128]], atol=1e-9)


def radius_under_int8(row):
    arithmetic = Arithmetic(precision=Precision(frozenset({"int8"})))
    ones = np.ones((1, len(row)))
    return block_product(Bounded.exactly([row], arithmetic), ones, 0 * ones).radius.item()


def test_int8_allows_half_a_step_for_each_activation_but_nothing_where_8_bits_hold_the_row():
    assert 16 / 2 < radius_under_int8([127.0] + [0.5, 0] * 15 + [0.5]) < 16 / 2 + 1
    assert radius_under_int8([127.0, 0] * 16) < 0.01
    # With a zero point, 255 steps span both signs, and neither end lies on one.
    assert radius_under_int8([127.0, -127.0] * 16) > 32 / 2
