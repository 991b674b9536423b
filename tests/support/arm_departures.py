"""Where Arm's verifier departs from the text of TOSA 1.0.2, which our judge follows.

docs/authority.md describes each. A disagreement that none of these explains is a fault.
"""

from dataclasses import replace

import numpy as np

from tvcore.model.types import TYPES

# It divides negative sizes, which the 1.1 draft leaves undefined.
UNDEFINED_TEST = "div_ceil_shape_52x256x1_b_is"

_SPECIALS_TABLE = ("cos", "exp", "log", "sigmoid", "sin", "tanh")
_UNBOUNDED = ("FP_SPECIAL", "MAX_RELATIVE")


def corrected(both):
    """The departures in Arm's parameters for this output, and its verifier without them."""
    node, arms = both.binding.node, both.arms
    source, rule, names = node.inputs[0].type if node.inputs else None, arms.rule, []
    if node.op in ("add", "sub", "mul") and source == "bfloat16":
        names.append("bfloat16 arithmetic")
    if node.op == "cast" and source.startswith("int"):
        names.append("integer to float")
    if names:
        return names, replace(arms, rule=rule | {"ulp_info": {"ulp": 0.5}})
    if node.op == "resize" and np.isfinite(most := np.abs(both.inputs[0].astype(float)).max()):
        limits = rule["max_relative_info"] | {"max": most}
        return ["resize's largest input"], replace(arms, rule=rule | {"max_relative_info": limits})
    if arms.mode == "DOT_PRODUCT":
        limits = rule["dot_product_info"]
        error, variance, roundings = (
            limits[key] for key in ("abs_bound", "variance_error_bound", "ksb")
        )
        if source == "float32":
            names.append("float32 dot product")
            error /= 3
        if "conv" in node.op and not both.inputs[2].any():
            names.append("zero bias")
            error, variance = (each / roundings * (roundings + 1) for each in (error, variance))
        if "conv" in node.op and source == "float8_e4m3":
            names.append("floor of the bias")
            bias = np.abs(both.inputs[2].astype(float))
            text, arm = (np.maximum(bias, TYPES[t].smallest_normal) for t in (source, "float16"))
            arms = replace(arms, bounds=arms.bounds + (text - arm))
        if node.op == "fft2d" and not node.attrs["local_bound"]:
            names.append("fft2d's largest input")
            less, more = sorted(float(np.abs(each).max()) for each in both.inputs)
            # One maximum for both inputs makes Arm's sums larger, by at most the maxima's ratio.
            ours = both.ours.units * 2 ** (1 + TYPES[source].fraction_bits)
            arms = replace(arms, bounds=np.clip(ours, arms.bounds, arms.bounds * (more / less)))
        arms = arms.with_limits(abs_bound=round(error), variance_error_bound=variance)
    return names, arms


def _touches(ends, value):
    """Whether `value` lies so near an end that the roundings of float64 decide."""
    return np.isfinite(value[0]) and np.isclose(ends, float(value[0]), rtol=1e-14, atol=0).any()


def departure(both, place, value, ours):
    """Why Arm's verdict on one element is not `ours`. `value` is an array of that element."""
    names, arms = corrected(both)
    if names and arms.element(place).passes(value) == ours:
        return " and ".join(names)
    expected = both.ours_at([place])
    ends = np.array([expected.range.low, expected.range.high])
    if arms.mode == "DOT_PRODUCT" and _touches(ends, value):
        return "tie at the limit"
    if ours and not replace(expected, flushed=None).accepts(value).all():
        return "flushed inputs"
    if ours and arms.mode in _UNBOUNDED and not np.isfinite(expected.units).all():
        return "no finite bound"
    if arms.mode == "FP_SPECIAL" and np.isfinite(value[0]):
        # Of a finite result, Arm checks the sign and nothing else.
        flipped = np.signbit(value[0]) != np.signbit(arms.reference.flat[place])
        return "special data in a dot product" if flipped or not ours else None
    if ours:
        return None
    if value[0] == 0 and expected.accepts(-value).all():
        return "sign of zero"
    if both.binding.node.op in _SPECIALS_TABLE and abs(both.inputs[0].flat[place]) in (0, np.inf):
        return "table of special values"
    return None
