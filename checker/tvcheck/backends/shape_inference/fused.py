"""Rules for softmax, norms, activations, attention and the other fused operators."""

from tvcheck.backends.shape_inference.rules import last_axis, match, require, require_groups, rule
from tvcore import Node
from tvcore.model.types import Shape


def _signed_axis(node: Node) -> int:
    """Return the axis, which unlike TOSA's may count from the end."""
    axis: int = node.attrs["axis"]
    rank = len(node.inputs[0].shape)
    require(-rank <= axis < rank, f"axis {axis} is outside a rank of {rank}")
    return axis % rank


@rule("softmax log_softmax cumsum")
def _along_axis(node: Node) -> Shape:
    _signed_axis(node)
    return node.inputs[0].shape


@rule("reduce_mean")
def _reduce_mean(node: Node) -> Shape:
    shape, axis = node.inputs[0].shape, _signed_axis(node)
    return (*shape[:axis], 1, *shape[axis + 1 :])


@rule("layer_norm rms_norm")
def _norm(node: Node) -> Shape:
    match(node.inputs[1:], *[str(last_axis(node))] * (1 if node.op == "rms_norm" else 2))
    return node.inputs[0].shape


@rule("group_norm")
def _group_norm(node: Node) -> Shape:
    require_groups(node, match(node.inputs, "N H W C", "C", "C")["C"])
    return node.inputs[0].shape


@rule("gelu silu swiglu")
def _activation(node: Node) -> Shape:
    same = len({operand.shape for operand in node.inputs}) == 1
    require(same, f"{' and '.join(map(str, node.inputs))} differ in shape")
    return node.inputs[0].shape


@rule("rope")
def _rope(node: Node) -> Shape:
    size = match(node.inputs, "B S H D", "B S P", "B S P")
    require(2 * size["P"] <= size["D"], f"{size['P']} pairs do not fit in a head of {size['D']}")
    return node.inputs[0].shape


@rule("attention")
def _attention(node: Node) -> Shape:
    signatures = ["B H S D", "B G L D", "B G L E"] + ["MB MH S L"] * (len(node.inputs) > 3)
    size = match(node.inputs, *signatures)
    require(size["H"] % size["G"] == 0, "the key heads must divide the query heads")
    require(size.get("MB", 1) in (1, size["B"]), "the mask's batch must be the query's, or 1")
    require(size.get("MH", 1) in (1, size["H"]), "the mask's heads must be the query's, or 1")
    offset, window = node.attrs["offset"], node.attrs["window"]
    require(window >= 0, "window must be 0 or more")
    require(node.attrs["causal"] or offset == window == 0, "offset and window need causal")
    return size["B"], size["H"], size["S"], size["E"]


@rule("linear")
def _linear(node: Node) -> Shape:
    size = match(node.inputs, "M K", "N K", "N")
    return size["M"], size["N"]


@rule("top_k")
def _top_k(node: Node) -> Shape:
    k, channels = node.attrs["k"], last_axis(node)
    require(1 <= k <= channels, f"k must be from 1 to {channels}")
    return (*node.inputs[0].shape[:-1], k)
