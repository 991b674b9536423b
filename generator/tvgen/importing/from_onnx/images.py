"""ONNX's operators on images, and the change from its NCHW to TOSA's NHWC."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from tvcore.model.types import Shape
from tvgen.importing.lowering import fused, layout, windows
from tvgen.importing.lowering.resize import resize
from tvgen.importing.lowering.windows import Window
from tvgen.importing.model import CaseEntry, Entries, Layer, Rule, Tensor, Unmapped

# The values of a case that have an entry for each axis.
_BY_AXIS = ("shape", "shape1", "shape2", "shape3", "before", "after", "size", "start", "rest")
# Operators for which the order of the elements in memory matters.
_ORDERED = (
    *("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Tile", "Expand"),
    *("Gather", "MatMul", "Gemm", "ArgMax", "TopK", "Attention", "RotaryEmbedding"),
    *("LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"),
    "com.microsoft.MatMulNBits",
)


def _to_nhwc(sizes: Shape) -> Shape:
    return (sizes[0], *sizes[2:], sizes[1])


def _image(x: Tensor) -> Tensor:
    return replace(x, shape=_to_nhwc(x.shape))


def _window(layer: Layer, kernel: Shape) -> Window:
    count, attrs = len(kernel), layer.attrs
    stride, dilation = (tuple(attrs.get(name, [1] * count)) for name in ("strides", "dilations"))
    return Window(kernel, stride, dilation, tuple(attrs.get("pads", [0] * count)[:count]))


def _sliding(layer: Layer, kernel: Shape) -> Window:
    window, padding = _window(layer, kernel), layer.attrs.get("auto_pad", "NOTSET")
    if padding in ("SAME_UPPER", "SAME_LOWER"):
        return window.centred(_image(layer.x), _image(layer.y), padding == "SAME_LOWER")
    return window


def _conv(layer: Layer) -> Entries:
    x, weight, y = _image(layer.x), layer.inputs[1], _image(layer.y)
    window, groups = _sliding(layer, weight.shape[2:]), layer.attrs.get("group", 1)
    return windows.convolution(x, weight, layer.optional(2), y, window, groups)


def _conv_transpose(layer: Layer) -> Entries:
    x, weight, y = _image(layer.x), layer.inputs[1], _image(layer.y)
    window, attrs = _window(layer, weight.shape[2:]), layer.attrs
    padding = attrs.get("auto_pad", "NOTSET")
    if "output_shape" in attrs or padding in ("SAME_UPPER", "SAME_LOWER"):
        extra = attrs.get("output_padding", [0] * len(window.kernel))
        spare = map(sum, zip(window.spare(y, x), extra, strict=True))
        before = tuple((max(size, 0) + (padding != "SAME_UPPER")) // 2 for size in spare)
        window = replace(window, before=before)
    bias, groups = layer.optional(2), attrs.get("group", 1)
    return windows.convolution(x, weight, bias, y, window, groups, transposed=True)


def _pool(op: str, layer: Layer) -> Entries:
    if any(output.name for output in layer.outputs[1:]):
        raise Unmapped("TOSA's max_pool2d gives no indices")
    x, y, attrs = _image(layer.x), _image(layer.y), layer.attrs
    # A global pool has no kernel of its own.
    window = _sliding(layer, tuple(attrs.get("kernel_shape", x.shape[1:-1])))
    counted = None
    if attrs.get("count_include_pad"):
        counted = tuple(max(side, 0) for side in window.after(x, y))
        if attrs.get("ceil_mode"):  # What it adds beyond the model's own padding is not counted.
            counted = tuple(attrs.get("pads", [0] * 2 * len(counted))[len(counted) :])
    return windows.pool(op, x, y, window, counted)


def _group_norm(layer: Layer) -> Entries:
    groups = layer.attrs.get("num_groups", layer.x.shape[1])  # An instance norm has one a channel.
    return fused.group_norm(_image(layer.x), groups, layer.attrs.get("epsilon", 1e-5))


def _resize(layer: Layer) -> Entries:
    attrs, is_old = layer.attrs, layer.attrs["opset"] < 11
    mode = attrs.get("mode", "nearest")
    if mode not in ("nearest", "linear") or attrs.get("antialias"):
        raise Unmapped("TOSA's resize is bilinear or takes the nearest pixel, with no filter")
    if (scales := layer.optional(1 if is_old else 2)) and scales.value is not None:
        axes = zip(attrs.get("axes", range(layer.x.rank)), scales.value.flat, strict=False)
        if any(abs(layer.x.shape[k] * scale - layer.y.shape[k]) > 1e-3 for k, scale in axes):
            raise Unmapped("its scales do not give whole sizes")
    grid = attrs.get("coordinate_transformation_mode", "asymmetric" if is_old else "half_pixel")
    rounding = attrs.get("nearest_mode", "floor" if is_old else "round_prefer_floor")
    x, y = layer.x, layer.y
    if x.rank > 2 and x.shape[1] == y.shape[1]:  # Some models resize a tensor that is NHWC.
        x, y = _image(x), _image(y)
    return resize(x, y, grid, rounding if mode == "nearest" else None)


def _depth_to_space(layer: Layer) -> Entries:
    blocks_first = layer.attrs.get("mode", "DCR") == "DCR"
    yield layout.depth_to_space(_image(layer.x), layer.attrs["blocksize"], blocks_first)


IMAGE_RULES: dict[str, Rule] = {
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    **dict.fromkeys(("AveragePool", "GlobalAveragePool"), partial(_pool, "avg_pool2d")),
    **dict.fromkeys(("MaxPool", "GlobalMaxPool"), partial(_pool, "max_pool2d")),
    **dict.fromkeys(("GroupNormalization", "InstanceNormalization"), _group_norm),
    **dict.fromkeys(("Resize", "Upsample"), _resize),
    "DepthToSpace": _depth_to_space,
    "SpaceToDepth": lambda n: [layout.space_to_depth(_image(n.x), n.attrs["blocksize"])],
}


def with_channels_last(
    rules: Mapping[str, Rule | str], layers: list[Layer]
) -> dict[str, Rule | str]:
    """Wrap the rules so that nodes between convolutions work on NHWC, as after a converter."""
    images = {
        tensor.name
        for layer in layers
        if layer.rule_op in IMAGE_RULES
        for tensor in (*layer.inputs[:1], *layer.outputs[:1])
    }
    ranks: dict[Layer, int] = {}
    for layer in layers:
        met = [x.rank for x in layer.inputs + layer.outputs if x.name in images and x.rank > 2]
        if met and layer.rule_op not in (*IMAGE_RULES, *_ORDERED):
            ranks[layer] = met[0]
            images |= {output.name for output in layer.outputs if output.rank == met[0]}

    def lower(rule: Rule, layer: Layer) -> Entries:
        return (_transposed(case, ranks[layer]) if layer in ranks else case for case in rule(layer))

    return {op: r if isinstance(r, str) else partial(lower, r) for op, r in rules.items()}


def _transposed(case: CaseEntry, rank: int) -> CaseEntry:
    values: dict[str, Any] = dict(case.values)
    names = [name for name in _BY_AXIS if name in values]
    if {len(values[name]) for name in names} != {rank}:
        return case
    values |= {name: _to_nhwc(values[name]) for name in names}
    if "shapes" in values:
        values["shapes"] = tuple(map(_to_nhwc, values["shapes"]))
    if "axis" in values:
        values["axis"] = _to_nhwc(tuple(range(rank))).index(values["axis"])
    return replace(case, values=values)
