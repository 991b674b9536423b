"""What holds for every case of the built-in operators, although a small suite may not show it."""

from functools import cache

from tvcore.userfiles.spec_sources import built_in_folder, specs_in

# The values of each enum that is an attribute.
ATTRIBUTE_ENUMS = {
    "nan_mode": {"PROPAGATE", "IGNORE"},
    "rounding_mode": {"SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND"},
    "mode": {"NEAREST_NEIGHBOR", "BILINEAR"},
    "approximate": {"NONE", "TANH"},
    "activation": {"NONE", "RELU", "GELU"},
    "format": {"Q4_0", "Q8_0", "Q4_K", "Q6_K", "MXFP4"},
    "scale_rule": {"FLOOR", "CEIL"},
}
# With those that are only parameters of a case.
ENUMS = ATTRIBUTE_ENUMS | {
    "diagonal": {"FIRST", "LAST", "ABOVE", "BELOW"},
    "masking": {"NONE", "BOOLEAN", "ADDED"},
    "fill": {"ZERO", "RANDOM", "SPECIAL", "SIZES", "EDGES"},
    "mantissa": {"RANDOM", "ONLY_ONE", "LARGEST", "TINY"},
    "clamp": {"NONE", "RELU", "BOTH"},
    "curve": {"NOISE", "RISING", "FALLING"},
    "power": {"FITTED"},
}
ATTRIBUTE_WORDS = frozenset[str]().union(*ATTRIBUTE_ENUMS.values())
ENUM_WORDS = frozenset[str]().union(*ENUMS.values())
# The parameters that are a word in some cases, and a number in others.
MIXED = frozenset({"power"})
# The operators in which each operand has one rank, and each list attribute one length.
OF_FIXED_RANK = frozenset(
    {"conv2d", "conv3d", "depthwise_conv2d", "grouped_conv2d", "quantized_conv2d"}
    | {"transpose_conv2d", "avg_pool2d", "max_pool2d", "resize", "fft2d", "rfft2d"}
    | {"matmul", "gemmlowp", "linear", "block_matmul", "gguf_matmul"}
    | {"gather", "scatter", "attention", "rope", "group_norm"}
)


@cache
def built_in_operators() -> frozenset[str]:
    paths = specs_in(built_in_folder())
    return frozenset(path.stem for path in paths if path.parent.name != "graphs")
