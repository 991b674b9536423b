"""The names of the built-in operators' axes, as their specs give them. A suite does not hold them.

An operand that is not listed has axes with no names, and a layout names them before its `->`.
"""

from tvcheck.layouts.language import REST

_IMAGES = {"input": "N IH IW C", "output": "N OH OW C"}
_CONV = {"input": "N IH IW IC", "weight": "OC KH KW IC", "bias": "BC", "output": "N OH OW OC"}
_GROUPED = _CONV | {"weight": "OC KH KW group_in", "bias": "OC"}
_ROWS = {"input": "... C", "output": "... C"}
_DENSE = {"input": "M K", "weight": "N K", "output": "M N"}
_PRODUCT = {"A": "N H C", "B": "N C W", "output": "N H W"}
_RESCALED = {"multiplier": "NC", "shift": "NC"}
_FOURIER = dict.fromkeys(("input_real", "output_real", "output_imag"), "N H W")

AXES: dict[str, dict[str, str]] = {
    "attention": {
        "query": "B H S D",
        "key": "B G L D",
        "value": "B G L E",
        "mask": "MB MH S L",
        "output": "B H S E",
    },
    "avg_pool2d": _IMAGES,
    "block_matmul": _DENSE | {"scales": "N B", "zero_points": "N B"},
    "conv2d": _CONV,
    "conv3d": {
        "input": "N ID IH IW IC",
        "weight": "OC KD KH KW IC",
        "bias": "BC",
        "output": "N OD OH OW OC",
    },
    "depthwise_conv2d": _IMAGES | {"weight": "KH KW C M", "bias": "BC"},
    "fft2d": _FOURIER | {"input_imag": "N H W"},
    "gather": {"values": "N K C", "indices": "N W", "output": "N W C"},
    "gemmlowp": _PRODUCT | _RESCALED | {"B": "BN C W", "bias": "W"},
    "gguf_matmul": _DENSE | {"weight": "N row_bytes"},
    "group_norm": {"input": "N H W C", "scale": "C", "bias": "C", "output": "N H W C"},
    "grouped_conv2d": _GROUPED,
    "layer_norm": _ROWS | {"scale": "C", "bias": "C"},
    "linear": _DENSE | {"bias": "N"},
    "matmul": _PRODUCT,
    "max_pool2d": _IMAGES,
    "mx_quantize": {"input": "... K", "elements": "... K", "scales": "... B"},
    "quantized_conv2d": _GROUPED | _RESCALED,
    "quantized_softmax": _ROWS,
    "rescale": _RESCALED,
    "resize": _IMAGES,
    "rfft2d": _FOURIER,
    "rms_norm": _ROWS | {"scale": "C"},
    "rope": {"input": "B S H D", "cos": "B S pairs", "sin": "B S pairs", "output": "B S H D"},
    "scatter": {"values_in": "N K C", "indices": "N W", "input": "N W C", "values_out": "N K C"},
    "top_k": {"input": "... C", "values": "... k", "indices": "... k"},
    "transpose_conv2d": _CONV,
}


def names_of_axes(op: str, operand: str, rank: int) -> tuple[str, ...]:
    """Return the name of each of an operand's axes, or its number where it has none."""
    written = AXES.get(op, {}).get(operand, REST).split()
    named, numbers = [name for name in written if name != REST], [*map(str, range(rank))]
    if len(named) == rank or (written[0] == REST and len(named) < rank):
        return (*numbers[: rank - len(named)], *named)
    return tuple(numbers)
