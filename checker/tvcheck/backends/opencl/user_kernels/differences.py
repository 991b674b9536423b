"""A recipe's stated differences, as the claims that a Python backend would yield."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tvcore import Node
from tvcore.errors import unknown
from tvcore.model.types import Array, Shape, widen
from tvcore.userfiles.document import Item
from tvcore.userfiles.named_values import Let
from tvcore.userfiles.node_expression import (
    Names,
    NodeExpression,
    node_language,
    parted,
    read_conditions,
)
from tvcore.userfiles.node_names import OPERAND_FIELDS, OperandFields, node_names

_REQUIRED = ("reason", "source")
_LIMITS = ("when", "where", "within", "values", "between")
_LANGUAGE = node_language(
    "recipe",
    "docs/recipes.md",
    (*OPERAND_FIELDS, "data"),
    abs=np.abs,
    isnan=np.isnan,
    isinf=np.isinf,
    any=lambda flags, *axes: np.any(flags, axes or None, keepdims=bool(axes)),
    all=lambda flags, *axes: np.all(flags, axes or None, keepdims=bool(axes)),
)


@dataclass(frozen=True, eq=False, repr=False)
class _WithData(OperandFields):
    array: Array | None

    @property
    def data(self) -> Array:
        if self.array is None:
            raise ValueError(f"{self.operand.name} is an output, so it has no data")
        return widen(self.array).reshape(self.shape)


@dataclass(frozen=True)
class StatedDifference:
    keys: dict[str, Item]
    # The expressions under each key of `_LIMITS` that is given.
    limits: dict[str, list[NodeExpression]]

    def expressions(self) -> list[NodeExpression]:
        return [expression for listed in self.limits.values() for expression in listed]

    def claims(self, node: Node, inputs: Sequence[Array]) -> Iterator[dict[str, Any]]:
        """Yield a claim for each output that the difference concerns."""
        arrays = [*inputs, *[None] * len(node.outputs)]
        names = node_names(node, list(map(_WithData, node.inputs + node.outputs, arrays)))
        with np.errstate(all="ignore"):
            if not all(condition.holds(names) for condition in self.limits.get("when", ())):
                return
        outputs = [output.name for output in node.outputs]
        chosen = self.keys["output"].text() if "output" in self.keys else None
        if chosen and chosen not in outputs:
            self.keys["output"].place.fail(f"for {node.op}, {unknown('output', chosen, outputs)}")
        for index, output in enumerate(node.outputs):
            if chosen in (None, output.name):
                texts = {key: self.keys[key].text() for key in _REQUIRED}
                yield {**texts, "output": index, **dict(self._limits(names, output.shape))}

    def _limits(self, names: Names, shape: Shape) -> Iterator[tuple[str, Any]]:
        for key, expressions in self.limits.items():
            if key != "when":
                values = [_elements(each, names, shape, key == "where") for each in expressions]
                yield key, values[0] if key in ("where", "within") else values


def read_differences(item: Item | None, let: Let) -> Iterator[StatedDifference]:
    for entry in item.items() if item else ():
        keys = entry.mapping((*_REQUIRED, *_LIMITS, "output"), _REQUIRED)
        for key in keys.keys() - _LIMITS:
            keys[key].text()
        limits = {key: _expressions(key, keys[key], let) for key in _LIMITS if key in keys}
        for key in (key for key, expressions in limits.items() if not expressions):
            keys[key].key.fail("this has no value; give it one, or remove the line")
        if not limits:
            entry.place.fail(f"this would excuse every wrong value; add {', or '.join(_LIMITS)}")
        for key, needed in (("where", 1), ("within", 1), ("between", 2)):
            if key in limits and len(limits[key]) != needed:
                keys[key].place.fail(f'"{key}" takes {"one value" if needed == 1 else "two"}')
        yield StatedDifference(keys, limits)


def _expressions(key: str, item: Item, let: Let) -> list[NodeExpression]:
    if key == "when":
        return read_conditions(item, _LANGUAGE, let)
    return [NodeExpression(part, _LANGUAGE, let) for each in item.items() for part in parted(each)]


def _elements(expression: NodeExpression, names: Names, shape: Shape, are_flags: bool) -> Any:
    """Return a value for all the elements of an output, or one for each."""
    with np.errstate(all="ignore"):
        value = expression.value(names)
    is_array = isinstance(value, int | float | np.ndarray | np.generic)
    if not is_array or (np.asarray(value).dtype == np.bool_) != are_flags:
        expression.fail(
            f"give {'a condition' if are_flags else 'a number'}, or one for each element"
        )
    try:
        np.broadcast_to(value, shape)
    except ValueError:
        found = list(np.shape(value))
        expression.fail_for(names, f"the shape {found} does not broadcast to {list(shape)}")
    return value
