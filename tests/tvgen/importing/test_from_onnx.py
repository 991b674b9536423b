import numpy as np
import onnx
import pytest

F32 = {"T": "float32"}


def test_nodes_between_convolutions_have_their_channels_last(onnx_file, imported):
    body = """
        c = Conv(x, w)  s = Mul(c, gain)  j = Concat<axis=1>(s, c, x)
        m = ReduceMax<axes=[2]>(j)  y = Transpose<perm=[0, 1, 3, 2]>(m)"""
    found = imported(onnx_file("float[1,3,5,7] x", body, 17, w=(4, 3, 1, 1), gain=(4, 1, 1)))
    image = {"N": 1, "IH": 5, "IW": 7, "IC": 3, "OC": 4}
    assert found.cases == {
        "conv2d": [{**F32, **image, "kernel": [1, 1], "one_bias": True}],
        "mul": [{**F32, "shape1": [1, 5, 7, 4], "shape2": [1, 1, 1, 4]}],
        "concat": [{**F32, "shape": [1, 5, 7, 4], "axis": 3, "count": 3, "others": [4, 3]}],
        "reduce_max": [{**F32, "shape": [1, 5, 7, 11], "axis": 1}],
        "transpose": [{**F32, "shape": [1, 11, 1, 7], "perms": [0, 1, 3, 2]}],
    }


def test_a_grouped_convolution_of_a_sequence_has_one_row(onnx_file, imported):
    found = imported(onnx_file("float[2,6,9] x", "y = Conv<group=2>(x, w, b)", w=(8, 3, 5), b=(8,)))
    image = {"N": 2, "IH": 1, "IW": 9, "groups": 2, "group_in": 3, "group_out": 4}
    assert found.cases == {"grouped_conv2d": [{**F32, **image, "kernel": [1, 5]}]}


def test_a_grouped_convolution_of_integers_is_one_group(onnx_file, imported):
    body, weight = "y = ConvInteger<group=2>(x, w)", np.ones((8, 3, 1, 1), np.int8)
    found = imported(onnx_file("int8[1,6,2,2] x", body, outputs="int32 y", w=weight))
    assert (found.cases["conv2d"][0]["IC"], found.cases["conv2d"][0]["OC"]) == (3, 4)
    assert "# ConvInteger y (one of 2 groups)\n" in (found.folder / "conv2d.yaml").read_text()


def test_padding_that_a_mean_counts_is_a_case_of_its_own(onnx_file, imported):
    body = "y = AveragePool<kernel_shape=[3, 3], pads=[1, 0, 2, 1], count_include_pad=1>(x)"
    cases = imported(onnx_file("float[1,2,5,6] x", body)).cases
    assert (cases["pad"][0]["before"], cases["pad"][0]["after"]) == ([0, 1, 0, 0], [0, 2, 1, 0])
    assert cases["avg_pool2d"] == [{**F32, "N": 1, "IH": 8, "IW": 7, "C": 2, "kernel": [3, 3]}]


@pytest.mark.parametrize(
    "a,b,sizes",
    [
        ("2,3,5", "5,7", (1, 6, 5, 7)),
        ("2,4,3,5", "4,5,7", (8, 3, 5, 7)),
        ("5", "2,5,7", (2, 1, 5, 7)),
        ("3,5", "5", (1, 3, 5, 1)),
    ],
)
def test_a_matrix_product_has_rank_three(onnx_file, imported, a, b, sizes):
    found = imported(onnx_file(f"float[{a}] a, float[{b}] b", "y = MatMul(a, b)"))
    assert found.cases == {"matmul": [F32 | dict(zip("NHCW", sizes, strict=True))]}


def test_gemm_transposes_only_what_is_not_constant(onnx_file, imported):
    body = "y = Gemm<transA=1, transB=1>(x, w, b)"
    assert imported(onnx_file("float[5,3] x", body, w=(7, 5), b=(7,))).cases == {
        "transpose": [{**F32, "shape": [5, 3], "perms": [1, 0]}],
        "matmul": [{**F32, "N": 1, "H": 3, "C": 5, "W": 7}],
        "add": [{**F32, "shape1": [1, 3, 7], "shape2": [1, 1, 7]}],
    }


def test_shape_computations_are_worked_out_and_give_no_case(onnx_file, imported):
    body = """
        s = Shape(x)  n = Gather(s, one)  twice = Mul(n, two)  to = Concat<axis=0>(twice, rest)
        y = Reshape(x, to)"""
    model = onnx_file("float[batch,length,4] x", body, one=[1], two=[2], rest=[-1])
    found = imported(model, "--dim", "batch=3, length=5")
    assert found.cases == {"reshape": [{**F32, "shape1": [3, 5, 4], "shape": [10, 6]}]}
    assert "of 5 nodes: 1 mapped, 4 folded away, 0 not mapped" in found.output


def test_an_if_on_a_size_gives_the_branch_that_is_taken(onnx_file, imported):
    body = """
        n = Size(x)  few = Less(n, ten)
        t = If(few) <then_branch = a () => (float p) { p = Exp(x) },
                     else_branch = b () => (float q) { q = Log(x) }>
        y = Abs(t)"""
    model = onnx_file("float[n] x", body, ten=10)
    assert imported(model, "--dim", "n=9").cases.keys() == {"exp", "abs"}
    assert imported(model, "--dim", "n=10").cases.keys() == {"log", "abs"}


def test_a_softmax_of_an_early_opset_flattens(onnx_file, imported):
    new = imported(onnx_file("float[2,3,4] x", "y = Softmax<axis=1>(x)", 13)).cases
    assert new == {"softmax": [{**F32, "shape": [2, 3, 4], "axis": 1}]}
    old = imported(onnx_file("float[2,3,4] x", "y = Softmax<axis=1>(x)", 11)).cases
    assert old == {"softmax": [{**F32, "shape": [2, 12], "axis": 1}]}


def test_equal_nodes_are_one_case_that_names_them(onnx_file, imported):
    body = "a = Exp(x)  b = Exp(a)  c = Exp(b)  d = Exp(c)  y = Exp(d)"
    assert (imported(onnx_file("float[3] x", body)).folder / "exp.yaml").read_text() == (
        "# Written by tvgen import, from tiny.onnx.\nextends: exp\ncases:\n"
        "  # Exp a\n  # Exp b\n  # Exp c\n  # and 2 more Exp\n  - {T: float32, shape: [3]}\n"
    )


QUANTISED = {
    **{"xs": np.float32(0.5), "xz": np.uint8(3), "ws": np.float32(0.25), "wz": np.int8(0)},
    **{"ys": np.float32(4), "yz": np.uint8(10), "w": np.ones((4, 3, 1, 1), np.int8)},
}


def test_qdq_and_qlinear_forms_give_the_same_integer_cases(onnx_file, imported):
    def cases(body):
        return imported(onnx_file("uint8[1,3,5,7] x", body, outputs="uint8 y", **QUANTISED)).cases

    qlinear = cases("y = QLinearConv(x, xs, xz, w, ws, wz, ys, yz)")
    sizes = {"N": 1, "IH": 5, "IW": 7, "groups": 1, "group_in": 3, "group_out": 4, "kernel": [1, 1]}
    # 0.5 * 0.25 / 4 is 2**-5.
    scale = {
        "input_zp": 3,
        "output_zp": 10,
        "per_channel": False,
        "multipliers": 2**30,
        "shifts": 35,
    }
    assert qlinear == {"quantized_conv2d": [{"T": "uint8", **sizes, **scale}]}
    qdq = cases("""
        a = DequantizeLinear(x, xs, xz)  b = DequantizeLinear(w, ws, wz)
        c = Conv(a, b)  r = Relu(c)  y = QuantizeLinear(r, ys, yz)""")
    relu = {"T": "int8", "shape": [1, 5, 7, 4], "min_val": 10 - 128, "max_val": 127}
    assert qdq == qlinear | {"clamp": [relu]}


def test_a_zero_point_found_at_run_time_is_made_up_and_noted(onnx_file, imported):
    body = "q, scale, zero = DynamicQuantizeLinear(x)  y = ConvInteger(q, w, zero)"
    found = imported(onnx_file("float[1,3,5,7] x", body, outputs="int32 y", **QUANTISED))
    assert found.cases["conv2d"][0]["input_zp"] != 0
    assert "found at run time)" in (found.folder / "conv2d.yaml").read_text()
    assert "rescale" not in found.cases


def test_a_dequantised_node_with_a_float_result_stays_float(onnx_file, imported):
    body = "a = DequantizeLinear(x, xs, xz)  y = Tanh(a)"
    cases = imported(onnx_file("uint8[6] x", body, **QUANTISED)).cases
    assert cases.keys() == {"cast", "sub", "mul", "tanh"}


def test_onnx_runtimes_quantised_operators_keep_their_scales(onnx_file, imported):
    body = "s = com.microsoft.QLinearAdd(x, xs, xz, v, ws, yz, ys, yz)  y = Identity(s)"
    model = onnx_file("uint8[2,6] x, uint8[6] v", body, outputs="uint8 y", **QUANTISED)
    inputs = {"scale1": 0.5, "input1_zp": 3, "scale2": 0.25, "input2_zp": 10}
    shapes = {"T": "uint8", "shape1": [2, 6], "shape2": [1, 6]}
    assert imported(model).cases["quantized_add"] == [
        shapes | inputs | {"output_scale": 4, "output_zp": 10}
    ]


def test_absent_weights_cost_only_the_nodes_that_need_their_values(onnx_file, imported):
    body = "m = MatMul(x, w)  y = Pad(m, pads)"
    path = onnx_file("float[3,5] x", body, w=(5, 7), pads=[0, 1, 0, 1])
    external = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    onnx.save(onnx.load(path), path, **external)
    assert imported(path).cases.keys() == {"matmul", "pad"}
    path.with_name("weights").unlink()
    found = imported(path)
    assert found.cases == {"matmul": [{**F32, "N": 1, "H": 3, "C": 5, "W": 7}]}
    assert "1  Pad: " in found.output


@pytest.mark.parametrize(
    "x,node,reason",
    [
        ("float[3]", "Tan(x)", "Tan: no mapping to TOSA's operators"),
        ("double[3]", "Exp(x)", "Exp: exp does not take float64"),
        ("float[1,1,1,1,1,1,2]", "Exp(x)", "level 8K: a rank above 6"),
        ("float[1,1,1,8193]", "GlobalMaxPool(x)", "level 8K: a kernel, stride or pad above 8192"),
        ("float[1]", f"Concat<axis=0>({'x,' * 64}x)", "level 8K: more than 64 inputs"),
        ("float[32768,16384]", "Exp(x)", "level 8K: a tensor of 2 GiB or more"),
        ("float[4096,2049]", "Exp(x)", "more than 16,777,216 elements (--max-elements)"),
        ("float[0,3]", "Exp(x)", "its output is empty"),
        ("float[3]", "Exp(unknown)", "Exp: shapes are not known after com.microsoft.Mine"),
        ("float[1,1,4]", "MaxPool<kernel_shape=[2], strides=[0]>(x)", "not known after MaxPool"),
        ("float[3]", "Conv(x)", "Conv: shapes are not known after Conv"),
    ],
)
def test_a_node_that_gives_no_case_is_listed_with_the_reason(onnx_file, imported, x, node, reason):
    body = f"unknown = com.microsoft.Mine(v)  left = {node}  y = Abs(v)"
    found = imported(onnx_file(f"{x} x, float[2] v", body))
    assert found.cases.keys() == {"abs"}
    assert "of 3 nodes: 1 mapped, 0 folded away, 2 not mapped" in found.output
    assert reason in found.output
    assert "\n  left\n" in (found.folder / "report.txt").read_text()


def test_a_transformer_block_builds_and_passes(onnx_file, imported):
    body = """
        e = Gather(table, ids)  n = LayerNormalization(e, gain, gain)
        t = Transpose<perm=[0, 2, 1]>(n)  s = MatMul(n, t)  d = Div(s, half)
        hidden = Less(ids, ids)  m = Where(hidden, half, d)  p = Softmax(m)
        q, scale, zero = DynamicQuantizeLinear(p)  i = MatMulInteger(q, w, zero)
        f = Cast<to=1>(i)  g = Gelu(f)  a, b = Split<axis=2, num_outputs=2>(g)
        j = Concat<axis=2>(a, g, b, g, g)  r = Slice(j, start, end, axes, step)  y = Relu(r)"""
    weights = {"table": (11, 4), "gain": (4,), "half": (), "w": np.ones((3, 5), np.int8)}
    ends = {"start": [9], "end": [2], "axes": [2], "step": [-1]}
    found = imported(onnx_file("int64[1,3] ids", body, 20, **weights, **ends))
    assert "16 mapped, 0 folded away, 0 not mapped\nint64 became int32 in 1 node" in found.output
    assert found.cases["slice"][-1] == {
        **F32,
        "size": [1, 3, 7],
        "start": [0, 0, 3],
        "rest": [0, 0, 10],
    }
    assert found.passes_on_cpu()
