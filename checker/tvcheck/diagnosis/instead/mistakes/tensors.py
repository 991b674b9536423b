"""Mistakes in reading a node's operands."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations, permutations

import numpy as np

from tvcheck.backends.cpu.registry import OPERATORS
from tvcheck.diagnosis.instead.computation import FORMULAS, OPERATOR, Edit
from tvcheck.diagnosis.instead.hypothesis import Hypothesis, edited
from tvcheck.diagnosis.instead.mistakes import changes
from tvcheck.diagnosis.instead.mistakes.axes import Axis, axes_of
from tvcheck.diagnosis.instead.mistakes.changes import ByIndex
from tvcheck.diagnosis.instead.mistakes.parameters import is_parameter
from tvcheck.harness.observation import Observation
from tvcore import Operand
from tvcore.model.types import TYPES, Array

# What a term that is left out amounts to, where that is not zero.
_NEUTRAL = {
    **dict.fromkeys(("reduce_product", "reduce_all"), 1),
    **dict.fromkeys(("reduce_max", "argmax", "max_pool2d", "top_k"), -np.inf),
    "reduce_min": np.inf,
}
# The modules of `cpu` whose operators may be taken for one another.
_FAMILIES = ("elementwise", "reductions", "quantized", "fused")
_MOST_OPERANDS = 6


def mistakes(seen: Observation) -> Iterator[Hypothesis]:
    node = seen.node
    pairs = zip(node.inputs, seen.arguments, strict=True)
    tensors = [(operand, x) for operand, x in pairs if not is_parameter(operand)][:_MOST_OPERANDS]
    # A list of inputs has one name, and its edits apply to them all.
    for operand, values in {operand.name: (operand, x) for operand, x in tensors}.values():
        yield from _of_operand(seen, operand, values)
    floats = [operand.name for operand, values in tensors if values.dtype.kind == "f"]
    for words, cost, change in changes.PRECISIONS if len(floats) > 1 else ():
        edits = dict.fromkeys(floats, of_value(change))
        yield edited(f"with all inputs {words}", cost - 0.25, edits)
        if len(floats) > 2:
            edits = dict.fromkeys(floats[:2], of_value(change))
            yield edited(f"with {floats[0]} and {floats[1]} {words}", cost - 0.1, edits)
    if len(wide := [operand.name for operand, _ in tensors if operand.type == "int32"]) > 1:
        edits = dict.fromkeys(wide, of_value(lambda x: x.astype(np.float32).astype(np.int64)))
        yield edited("with all inputs rounded to float32", 3, edits)
    if shifted := [o.name for o, x in tensors if x.dtype.kind in "iu" and _has_zero(o.name, seen)]:
        edits = {name: partial(_centred_in_place, name) for name in shifted}
        yield edited("with zero points subtracted before widening, so that they wrap", 2, edits)
    for (first, a), (second, b) in combinations(tensors, 2):
        if a.dtype == b.dtype and a.ndim == b.ndim and first.name != second.name:
            edits = {first.name: _other(second.name), second.name: _other(first.name)}
            yield edited(f"with {first.name} and {second.name} exchanged", 1.5, edits)
            for used, meant in permutations(edits):
                yield edited(f"with {used} in place of {meant}", 2, {meant: edits[meant]})
    yield from _of_shared_axes(seen, [operand for operand, _ in tensors])
    for op in OPERATORS:
        if op != node.op and _family(op) == _family(node.op) in _FAMILIES:
            other = edited("", 2, {OPERATOR: partial(_constant, op)})
            yield replace(other, words=f"{op} in place of {node.op}")


def of_value(change: Callable[[Array], Array]) -> Edit:
    return lambda x, _: change(x)


def of_indices(
    name: str, shape: tuple[int, ...], axes: list[Axis], seen: Observation
) -> Iterator[tuple[str, float, Edit]]:
    """Yield each way to read a tensor at wrong indices, with its words and its cost."""
    groups = seen.node.attrs.get("groups")
    for rank, axis in enumerate(axes):
        for way in changes.misreadings(shape[axis.of(seen.node)]):
            words = f"{name} read along {axis.words} {way.words}"
            yield words, way.cost + 1 + rank / 100, partial(_misread, axis, way)
        if isinstance(groups, int) and groups > 1 and not rank:
            words = f"{name} read along {axis.words} in the first group only"
            yield words, 2, partial(_first_group, axis)
    for first, second in combinations(axes, 2):
        if min(shape[first.of(seen.node)], shape[second.of(seen.node)]) > 1:
            both = f"{second.words} and {first.words}"
            yield f"{name} read as if {both} were exchanged", 3, partial(_exchanged, first, second)
            yield f"{name} transposed in {both}", 3.1, partial(_transposed, first, second)
            yield f"{name} read backwards along {both}", 3, partial(_turned, first, second)
    if len(shape) == 4:
        yield f"{name} read as if it were channels first", 3, of_value(_as_channels_first)
        yield f"{name} rearranged to channels first", 3, of_value(_to_channels_first)


def zero_of(name: str, seen: Observation) -> float:
    """Return the stored value that stands for zero in an operand."""
    for operand, values in zip(seen.node.inputs, seen.arguments, strict=True):
        if operand.name == f"{name}_zp":
            return float(values.flat[0])
    return float(seen.node.attrs.get(f"{name}_zp", 0))


def _has_zero(name: str, seen: Observation) -> bool:
    return f"{name}_zp" in (*seen.node.attrs, *(operand.name for operand in seen.node.inputs))


def _centred_in_place(name: str, x: Array, seen: Observation) -> Array:
    zero = int(zero_of(name, seen))
    return changes.wrapped(8 * x.itemsize, True, x.astype(np.int64) - zero) + zero


def _of_operand(seen: Observation, operand: Operand, values: Array) -> Iterator[Hypothesis]:
    name, node = operand.name, seen.node
    is_factor = name == "input" and any(other.name == "weight" for other in node.inputs)
    found = list(changes.of_values(values, TYPES[operand.type].bits))
    if values.dtype.kind == "f" and not TYPES[node.outputs[0].type].is_float:
        found += changes.ROUNDINGS
    for words, cost, change in found:
        yield edited(f"with {name} {words}", cost + 0.5, {name: of_value(change)})
    if TYPES[operand.type].kind == "int" and TYPES[operand.type].middle:
        words = f"with {name} taken as the middle of its type's range"
        yield edited(words, 2, {name: partial(_middle, name)})
    if node.op == "cast":
        yield edited(f"with {name} saturated to the result's type", 2, {name: _saturated})
    for tile in changes.TILES[3:] if name == "bias" else ():
        words = f"with {name} added once for each block of {tile} terms"
        yield edited(words, 3, {name: partial(_for_each_block, tile)})
    axes = axes_of(node, name, values.ndim)
    for words, cost, edit in of_indices(name, values.shape, axes, seen):
        # In a product, two factors can be out of step in either. The packed one is the likelier.
        yield edited(f"with {words}", cost + 0.4 * is_factor, {name: edit}, is_by_place=True)
    if values.ndim > 2 and name == "weight":
        axes.append(Axis("each filter, flattened", 1))
    for rank, axis in enumerate(axes if has_terms(seen) else ()):
        is_flat = axis.words.endswith("flattened")
        for region in changes.regions(values[0].size if is_flat else values.shape[axis.of(node)]):
            words = f"with terms left out along {axis.words} of {name}: {region.words}"
            edit = partial(without_terms, name, axis, region, is_flat)
            yield edited(words, region.cost + 1 + rank / 100, {name: edit}, is_by_place=True)
    if values.shape != node.outputs[0].shape and is_elementwise(node.op):
        words = f"with {name} read in storage order, over and over, and not broadcast"
        yield edited(words, 2, {name: lambda x, seen: np.resize(x, seen.actual[0].shape)})
    for words, call in (("first", 0), ("previous", -1)) if seen.earlier else ():
        edit = partial(_from_earlier, name, call)
        yield edited(f"with {name} as it was in the {words} call", 2, {name: edit})
    yield edited(f"with {name} already overwritten by the result", 3, {name: _overwritten})


def _of_shared_axes(seen: Observation, operands: list[Operand]) -> Iterator[Hypothesis]:
    """Yield the mistakes in an index that several operands share, such as a channel's."""
    shared: dict[str, dict[str, Axis]] = {}
    for operand in operands[1:]:
        for axis in axes_of(seen.node, operand.name, len(operand.shape)):
            shared.setdefault(axis.words, {})[operand.name] = axis
    for words, axes in shared.items():
        if len(axes) > 1:
            name, axis = next(iter(axes.items()))
            shape = next(operand.shape for operand in operands if operand.name == name)
            for text, cost, edit in of_indices(" and ".join(axes), shape, [axis], seen):
                if len(set(axes.values())) == 1 and words in text:
                    yield edited(f"with {text}", cost + 0.2, dict.fromkeys(axes, edit), True)


def _family(op: str) -> str:
    function = OPERATORS[op]
    if isinstance(function, np.ufunc):
        return "elementwise"
    return str(getattr(function, "func", function).__module__.rpartition(".")[2])


def is_elementwise(op: str) -> bool:
    is_binary = op.startswith("quantized_") and op not in ("quantized_conv2d", "quantized_softmax")
    return op in OPERATORS and op != "table" and (is_binary or _family(op) == "elementwise")


def moves_data(op: str) -> bool:
    return op in OPERATORS and _family(op) == "layout"


def has_terms(seen: Observation) -> bool:
    """Whether the operator joins terms, and has no formula that names its sums."""
    op = seen.node.op
    is_named = op in FORMULAS and "stride" not in seen.node.attrs
    return not is_named and not is_elementwise(op) and not moves_data(op)


def _constant(value: object, *_: object) -> object:
    return value


def _other(name: str) -> Edit:
    return lambda _, seen: seen.arguments[[each.name for each in seen.node.inputs].index(name)]


def _from_earlier(name: str, call: int, x: Array, seen: Observation) -> Array:
    index = [operand.name for operand in seen.node.inputs].index(name)
    return seen.earlier[call][index].astype(x.dtype)


def _middle(name: str, x: Array, seen: Observation) -> Array:
    type_name = next(operand.type for operand in seen.node.inputs if operand.name == name)
    return np.full_like(x, TYPES[type_name].middle)


def _saturated(x: Array, seen: Observation) -> Array:
    traits = TYPES[seen.node.outputs[0].type]
    return x.astype(np.float32 if x.dtype.kind == "f" else int).clip(traits.lowest, traits.highest)


def _for_each_block(tile: int, x: Array, seen: Observation) -> Array:
    return np.asarray(x * -(-seen.inputs[0].shape[-1] // tile))


def _overwritten(x: Array, seen: Observation) -> Array:
    return seen.expected[0].value.astype(x.dtype).reshape(x.shape)


def without_terms(
    name: str, axis: Axis, region: ByIndex, is_flat: bool, x: Array, seen: Observation
) -> Array:
    neutral = _NEUTRAL.get(seen.node.op, zero_of(name, seen))
    if x.dtype.kind in "iu":
        neutral = np.clip(neutral, np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    result = x.copy()
    along = np.moveaxis(result.reshape(len(x), -1) if is_flat else result, axis.of(seen.node), 0)
    along[region.of(len(along))] = neutral
    return result


def _misread(axis: Axis, way: ByIndex, x: Array, seen: Observation) -> Array:
    at = axis.of(seen.node)
    return x.take(way.of(x.shape[at]), at, mode="clip")


def _first_group(axis: Axis, x: Array, seen: Observation) -> Array:
    way = ByIndex("", 0, lambda i, n: i % (n // seen.node.attrs["groups"]))
    return _misread(axis, way, x, seen)


def _exchanged(first: Axis, second: Axis, x: Array, seen: Observation) -> Array:
    a, b = first.of(seen.node), second.of(seen.node)
    return x.reshape(x.swapaxes(a, b).shape).swapaxes(a, b)


def _transposed(first: Axis, second: Axis, x: Array, seen: Observation) -> Array:
    return x.swapaxes(first.of(seen.node), second.of(seen.node)).reshape(x.shape)


def _turned(first: Axis, second: Axis, x: Array, seen: Observation) -> Array:
    return np.flip(x, (first.of(seen.node), second.of(seen.node)))


def _as_channels_first(x: Array) -> Array:
    return x.reshape(x.transpose(0, 3, 1, 2).shape).transpose(0, 2, 3, 1)


def _to_channels_first(x: Array) -> Array:
    return x.transpose(0, 3, 1, 2).reshape(x.shape)
