import numpy as np
import pytest

from building import tvgen

pytestmark = pytest.mark.tools

F32 = {"T": "float32"}
RELU6 = 3


def test_a_quantised_network_keeps_its_zero_points_and_passes(flat, imported):
    def image(channels, scale, zero_point):
        return flat.tensor((1, 4, 4, channels), "int8", scale, zero_point)

    x = flat.node("QUANTIZE", [flat.input((1, 4, 4, 2))], image(2, 0.5, -3))
    weight = flat.constant(np.ones((1, 3, 3, 4)), "int8", scale=[0.01, 0.011, 0.012, 0.013])
    window = {"options": "DepthwiseConv2D", "strideH": 1, "strideW": 1}
    inputs, y = [x, weight, flat.constant([0] * 4)], image(4, 0.25, -100)
    x = flat.node("DEPTHWISE_CONV_2D", inputs, y, **window, fusedActivationFunction=RELU6)
    x = flat.node("ADD", [x, flat.node("HARD_SWISH", [x], image(4, 0.1, 5))], image(4, 0.3, 7))
    x = flat.node("PAD", [x, flat.constant([[0, 0]] * 3 + [[1, 0]])], image(5, 0.3, 7))
    x = flat.node("MEAN", [x, flat.constant([1, 2])], flat.tensor((1, 5), "int8", 0.125, 1))
    weight = flat.constant(np.ones((3, 5)), "int8", scale=0.75)
    x = flat.node("FULLY_CONNECTED", [x, weight, -1], flat.tensor((1, 3), "int8", 2.0, 9))
    half = {"options": "Softmax", "beta": 0.5}
    flat.node("SOFTMAX", [x], flat.tensor((1, 3), "int8", 1 / 256, -128), **half)
    found = imported(flat.save())
    cases, sizes = found.cases, {"N": 1, "IH": 4, "IW": 4, "kernel": [3, 3], "pad": [1] * 4}
    sizes |= {"groups": 2, "group_in": 1, "group_out": 2}
    # The largest 0.5 * scale / 0.25 is 0.026, and 6 is 24 steps of 0.25.
    stage = {"input_zp": -3, "output_zp": -100, "per_channel": True, "power": -6}
    limits = {"min_val": -100, "max_val": -76}
    assert cases["quantized_conv2d"] == [{"T": "int8", **sizes, **stage, **limits}]
    # 0.125 * 0.75 / 2 is 3 / 64.
    assert (cases["rescale"][-1]["multipliers"], cases["rescale"][-1]["shifts"]) == (3 << 29, 35)
    assert cases["matmul"] == [{"T": "int8", "N": 1, "H": 1, "C": 5, "W": 3, "A_zp": 1, "B_zp": 0}]
    assert cases["pad"][0]["value"] == 7
    assert cases["table"] == [{"T": "int8", "shape": [1, 4, 4, 4]}]
    assert cases["quantized_softmax"] == [{"outer": [1], "C": 3, "input_scale": 1}]
    assert found.passes_on_cpu()


def test_sixteen_bit_activations_have_48_bit_sums(flat, imported):
    inputs = [flat.input((2, 5), "int16", 0.5), flat.constant(np.ones((3, 5)), "int8", scale=0.5)]
    flat.node("FULLY_CONNECTED", inputs, flat.tensor((2, 3), "int16", 64.0))
    found = imported(flat.save())
    scale = {"multipliers": 2**14, "shifts": 22}
    assert found.cases["rescale"] == [{"T": "int48", "OUT": "int16", "shape": [1, 2, 3], **scale}]
    assert len(found.built("rescale")) == len(found.built("conv2d")) == 1


def test_weights_that_are_decoded_first_give_no_case(flat, imported):
    half = flat.constant(np.ones((2, 7, 5)), "float16")
    weight = flat.node("DEQUANTIZE", [half], flat.tensor((2, 7, 5)))
    inputs, y = [flat.input((2, 3, 5)), weight], flat.tensor((2, 3, 7))
    flat.node("BATCH_MATMUL", inputs, y, options="BatchMatMul", adjY=True)
    assert imported(flat.save()).cases == {"matmul": [{**F32, "N": 2, "H": 3, "C": 5, "W": 7}]}


def test_a_strided_slice_follows_its_masks(flat, imported):
    bounds = map(flat.constant, ([1, -1, 2], [3, 0, 0], [1, 1, 1]))
    masks = {"options": "StridedSlice", "beginMask": 1, "shrinkAxisMask": 2, "endMask": 4}
    flat.node("STRIDED_SLICE", [flat.input((4, 5, 6)), *bounds], flat.tensor((3, 4)), **masks)
    box = {"size": [3, 1, 4], "start": [0, 4, 2], "rest": [1, 0, 0]}
    assert imported(flat.save()).cases == {"slice": [F32 | box]}


def test_open_sizes_are_asked_for_and_carried_through(flat, imported, tmp_path):
    x = flat.input((-1, -1, 4), name="words")
    rows = flat.node("RESHAPE", [x, flat.constant([-1, 4])], flat.tensor((-1, 4)))
    flat.node("TANH", [rows], flat.tensor((-1, 4)))
    refused = tvgen("import", flat.save(), "-o", tmp_path / "none")
    assert refused.exit_code == 2
    assert refused.output.endswith("set them with --dim words:1=N\n")
    assert imported(flat.save(), "--dim", "words:1=7").cases["tanh"] == [{**F32, "shape": [7, 4]}]
    both = imported(flat.save(), "--dim", "words:0=2,words:1=7")
    assert both.cases["tanh"] == [{**F32, "shape": [14, 4]}]


def test_sizes_that_the_model_cannot_take_are_refused(flat, tmp_path):
    inputs = [flat.input((-1, 4), name="x"), flat.constant([4])]
    flat.node("RESHAPE", inputs, flat.tensor((4,)))
    result = tvgen("import", flat.save(), "--dim", "x:0=2", "-o", tmp_path / "none")
    assert (result.exit_code, "LiteRT cannot run it" in result.output) == (2, True)


def test_shapes_that_depend_on_the_data_are_not_taken_from_a_run(flat, imported):
    x = flat.node("ABS", [flat.input((-1, 4))], flat.tensor((-1, 4)))
    places = flat.node("WHERE", [x], flat.tensor((-1, 2), "int64"))
    flat.node("CAST", [places], flat.tensor((-1, 2)))
    assert "1  CAST: shapes are not known after WHERE" in imported(flat.save()).output


def test_nodes_after_a_custom_operator_are_still_mapped(flat, imported):
    x = flat.node("CUSTOM", [flat.input((3,))], flat.tensor((5,)))
    flat.node("LOGISTIC", [x], flat.tensor((5,), name="score;fused"))
    found = imported(flat.save())
    assert "1  CUSTOM Mine: no mapping" in found.output
    assert (
        "# LOGISTIC #1 score\n  - {T: float32, shape: [5]}"
        in (found.folder / "sigmoid.yaml").read_text()
    )


def test_operators_that_move_elements_find_their_operands(flat, imported):
    x, one, out = flat.input((2, 6)), flat.constant(1), flat.tensor
    flat.node("PACK", [x, x, x], out((2, 6, 3)), options="Pack", axis=-1)
    flat.node("SPLIT", [one, x], out((2, 3)), out((2, 3)))
    flat.node("SPLIT_V", [x, flat.constant([1, 5]), one], out((2, 1)), out((2, 5)))
    flat.node("UNPACK", [x], out((6,)), out((6,)))
    flat.node("SLICE", [x, flat.constant([1, 2]), flat.constant([1, -1])], out((1, 4)))
    flat.node("EMBEDDING_LOOKUP", [flat.input((5,), "int32"), x], out((5, 6)))
    indices = flat.input((2, 4), "int32")
    flat.node("GATHER", [x, indices], out((2, 4)), options="Gather", axis=1, batchDims=1)
    flat.node("REVERSE_V2", [x, flat.constant([-1])], out((2, 6)))
    flat.node("BROADCAST_TO", [x, flat.constant([3, 2, 6])], out((3, 2, 6)))
    found = imported(flat.save())
    cases = found.cases
    assert [(*each["start"], *each["size"]) for each in cases.pop("slice")] == [
        *[(0, 0, 2, 3), (0, 3, 2, 3), (0, 0, 2, 1), (0, 1, 2, 5)],
        *[(0, 0, 1, 6), (1, 0, 1, 6), (1, 2, 1, 4)],
    ]
    assert cases == {
        "stack": [{**F32, "shape": [2, 6], "axis": 2, "count": 3}],
        "gather": [
            {**F32, "N": 1, "K": 2, "C": 6, "W": 5},
            {**F32, "N": 2, "K": 6, "C": 1, "W": 4},
        ],
        "reverse": [{**F32, "shape": [2, 6], "axis": 1}],
        "tile": [{**F32, "shape": [1, 2, 6], "multiples": [3, 1, 1]}],
    }
    assert found.passes_on_cpu()


def test_a_quantised_bilinear_resize_is_scaled_back(flat, imported):
    x, y = flat.input((1, 2, 3, 1), "uint8", 0.5, 7), flat.tensor((1, 4, 6, 1), "uint8", 0.5, 7)
    inputs = [x, flat.constant([4, 6])]
    flat.node("RESIZE_BILINEAR", inputs, y, options="ResizeBilinear", halfPixelCenters=True)
    found = imported(flat.save())
    # Samples lie at quarters of a pixel on both axes, so the sums are 16 times too large.
    scale = {"multipliers": 2**30, "shifts": 34}
    assert found.cases["rescale"] == [{"T": "int32", "OUT": "int8", "shape": [1, 4, 6, 1], **scale}]
    assert found.passes_on_cpu()
