"""Rules for the operators on shapes. A shape's own shape is its length."""

from tvcheck.backends.shape_inference.rules import axis_of, constant, match, require, rule
from tvcore import Node
from tvcore.model.types import Shape


@rule("add_shape sub_shape mul_shape div_floor_shape div_ceil_shape mod_shape max_shape min_shape")
@rule("exp2_shape log2_floor_shape log2_ceil_shape")
def _elementwise(node: Node) -> Shape:
    return (match(node.inputs, *["L"] * len(node.inputs))["L"],)


@rule("assert_equal_shape")
def _assert_equal(node: Node) -> Shape:
    shape = _elementwise(node)
    if all(operand.value is not None for operand in node.inputs):
        ignored = {1} if node.attrs["allow_broadcast"] else set()
        for sizes in zip(*map(constant, node.inputs), strict=True):
            require(len(set(sizes) - ignored) <= 1, f"the sizes {sizes} differ")
    return shape


@rule("concat_shape")
def _concat(node: Node) -> Shape:
    lengths = [match([operand], "L")["L"] for operand in node.inputs]
    require(lengths, "the list of inputs is empty")
    require(all(lengths), "an empty shape cannot be joined")
    return (sum(lengths),)


@rule("slice_shape")
def _slice(node: Node) -> Shape:
    length = match(node.inputs, "L", "1", "1")["L"]
    (start,), (size,) = map(constant, node.inputs[1:])
    require(size > 0, "size must be positive")
    require(0 <= start <= length - size, f"{size} from {start} leave a shape of length {length}")
    return (size,)


@rule("dim")
def _dim(node: Node) -> Shape:
    axis_of(node, len(node.inputs[0].shape))
    return (1,)
