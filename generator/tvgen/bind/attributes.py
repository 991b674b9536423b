"""Holds a node's attributes to the types that its spec declares."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tvcore.errors import unknown
from tvcore.model.types import TYPES, ElementType
from tvgen.bind.nodes import Binding, Mismatch, overflows
from tvgen.spec.model import AttributeType

# From this many values on, NumPy checks a list sooner than Python does.
_LARGE = 16


class WrongAttribute(Mismatch):
    """An attribute's type cannot hold its value."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f'the attribute "{name}" {problem}')
        self.name = name


def with_typed_attributes(binding: Binding) -> Binding:
    """The node with each attribute as its type holds it: 6.0 as the int8 6, or 0.1 rounded."""
    if not binding.spec.attribute_types:
        return binding
    attrs = dict(binding.node.attrs)
    for name, type in binding.spec.attribute_types.items():
        named = binding.names.get(type) if isinstance(type, str) and type not in TYPES else None
        attrs[name] = _typed(name, attrs[name], named or type)
    if repr(attrs) == repr(binding.node.attrs):  # Nothing changed, not even 6.0 to 6.
        return binding
    return Binding.of(binding.spec, replace(binding.node, attrs=attrs))


def _typed(name: str, value: Any, type: AttributeType) -> Any:
    if isinstance(value, list):
        if isinstance(type, str) and type in TYPES and _is_tensor_of(value, TYPES[type]):
            return value
        return [_typed(name, element, type) for element in value]
    if isinstance(type, tuple):
        if value not in type:
            raise WrongAttribute(name, f"has the {unknown('value', str(value), type)}")
        return value
    if type not in TYPES:  # No operand has this type name, so the node does not show it.
        return value
    if (held := _held(value, TYPES[type])) is None:
        shown = str(value).lower() if isinstance(value, bool) else value
        raise WrongAttribute(name, f"is {type}, which cannot hold {shown}; {_range(TYPES[type])}")
    return held


def _is_tensor_of(values: list[Any], element: ElementType) -> bool:
    """Whether nested lists are a large tensor of this type already, as a drawn constant is."""
    if len(values) < _LARGE and not any(isinstance(value, list) for value in values):
        return False
    try:
        array = np.asarray(values)
    except ValueError:
        return False
    if array.size < _LARGE or array.dtype.kind != element.kind[0]:
        return False
    if not element.is_float:
        return bool(element.lowest <= array.min() and array.max() <= element.highest)
    with np.errstate(all="ignore"):
        return np.array_equal(array.astype(element.dtype).astype(np.float64), array, equal_nan=True)


def _held(value: Any, element: ElementType) -> bool | int | float | None:
    if not isinstance(value, (int, float)) or (isinstance(value, bool) and element.kind != "bool"):
        return None
    if element.is_float:
        if math.inf > abs(value) > 2 * element.highest or overflows(np.float64(value), element):
            return None
        return float(np.float64(value).astype(element.dtype))
    if not element.lowest <= value <= element.highest or value != int(value):
        return None
    return bool(value) if element.kind == "bool" else int(value)


def _range(element: ElementType) -> str:
    if element.kind == "bool":
        return "give true or false"
    number = "number" if element.is_float else "whole number"
    return f"give a {number} from {element.lowest} to {element.highest}"
