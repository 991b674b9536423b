"""Computes a node with some of its parts changed.

The parts are its attributes, its operands and its results, and for some operators the steps of a
formula. Each has a name, and an edit under that name takes its place.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from tvcheck.backends.cpu.registry import OPERATORS, keywords_for
from tvcheck.harness.observation import Observation
from tvcore import Node
from tvcore.model.types import TYPES, Array, Shape

Edit = Callable[[Any, Observation], Any]
Stages = Mapping[str, Callable[[Array], Array]]
Kind = Literal["value", "reduction", "product", "scan", "chain", "owners", "peak", "keys"]

# The part that says which operator is computed.
OPERATOR = "the operator"
# Formulas with named steps. Any other operator is computed by the backend `cpu`, as one step.
FORMULAS: dict[str, Callable[..., Any]] = {}
_LONGEST_PADDED = 1 << 16


class Step(NamedTuple):
    kind: Kind
    value: Any
    # The names of a value's axes, and the bits that hold each element if it is an integer.
    axes: str = ""
    bits: int = 0


class Reduction(NamedTuple):
    """The terms along the last axis, and what joins them."""

    join: np.ufunc
    terms: Array

    def result(self) -> Array:
        return np.asarray(self.join.reduce(self.terms, -1, keepdims=True))


class Computation:
    """One evaluation of a call. A formula passes each of its steps through a method here."""

    def __init__(self, seen: Observation, edits: Mapping[str, Edit]) -> None:
        self._seen, self._edits = seen, edits
        self.steps: dict[str, Step] = {}
        self.edited: set[str] = set()

    def run(self) -> list[Array]:
        """Return the results, which are not yet rounded to their types."""
        node = self._seen.node
        attrs = {name: self.edit(name, value) for name, value in node.attrs.items()}
        pairs = zip(node.inputs, self._seen.arguments, strict=True)
        inputs = [self.edit(operand.name, array) for operand, array in pairs]
        if "kernel" in attrs and self.edited:
            attrs["pad"] = _pads_that_fill(attrs, inputs[0].shape, node.outputs[0].shape)
        node = replace(node, op=self.edit(OPERATOR, node.op), attrs=attrs)
        if formula := FORMULAS.get(node.op):
            result = formula(self, *inputs, **keywords_for(formula, node))
        else:
            result = OPERATORS[node.op](*inputs, **keywords_for(OPERATORS[node.op], node))
        return _cropped(node, result if isinstance(result, tuple) else (result,))

    def edit(self, name: str, value: Any) -> Any:
        if name not in self._edits:
            return value
        self.edited.add(name)
        return self._edits[name](value, self._seen)

    def value(self, name: str, value: Any, axes: str = "", bits: int = 0) -> Array:
        return np.asarray(self._step(name, Step("value", np.asarray(value), axes, bits)))

    def reduce(self, name: str, join: np.ufunc, terms: Array) -> Array:
        """Reduce the last axis. Its edit returns the result, or one for each term."""
        found = self._step(f"the terms of {name}", Step("reduction", Reduction(join, terms)))
        return self.value(name, found.result() if isinstance(found, Reduction) else found)

    def mean(self, name: str, terms: Array) -> Array:
        total = self.reduce(f"the sum for {name}", np.add, terms)
        count = self.value(f"the count for {name}", terms.shape[-1])
        return self.value(name, total / count.astype(np.float32))

    def product(self, name: str, left: Array, right: Array) -> Array:
        """Multiply matrices. Its edit returns other factors, or the result."""
        found = self._step(f"the terms of {name}", Step("product", (left, right)))
        return self.value(name, found[0] @ found[1] if isinstance(found, tuple) else found)

    def scan(self, name: str, terms: Array) -> Array:
        """Return the running sums along the last axis. Its edit returns others."""
        found = self._step(name, Step("scan", (terms,)))
        return terms.cumsum(-1) if isinstance(found, tuple) else np.asarray(found)

    def chain(self, value: Array, stages: Stages) -> Array:
        """Apply stages in turn. Its edit returns their names in another order."""
        for name in self._step(f"the stages from {next(iter(stages))}", Step("chain", [*stages])):
            value = self.value(f"the value after {name}", stages[name](value))
        return value

    def owners(self, name: str, length: int, run: int) -> Array:
        """Return the index of the thing that each `run` of places shares."""
        found = self._step(name, Step("owners", (length, run)))
        return np.arange(length) // run if isinstance(found, tuple) else np.asarray(found)

    def peak(self, name: str, row: Array, maximum: Array) -> Array:
        """Return the maximum that a row's exponentials are relative to when they enter `name`."""
        found = self._step(f"the maximum under {name}", Step("peak", (row,)))
        return maximum if isinstance(found, tuple) else np.asarray(found)

    def keys(self, name: str, scores: Array) -> Array:
        """Name the scores along a last axis, of which an edit may hide some."""
        return np.asarray(self._step(name, Step("keys", scores)))

    def _step(self, name: str, step: Step) -> Any:
        self.steps[name] = step
        return self.edit(name, step.value)


def formula(*ops: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register a formula. It is called as `cpu` calls an operator, after the `Computation`."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        FORMULAS.update(dict.fromkeys(ops, function))
        return function

    return register


def stored(values: Array, type_name: str) -> Array:
    """Return values as an output of this type would hold them."""
    return np.asarray(values).astype(TYPES[type_name].dtype)


def _pads_that_fill(attrs: Mapping[str, Any], image: Shape, output: Shape) -> list[int]:
    """Pad the ends of a pool's image as far as the output needs, whatever its windows now are."""
    pads = []
    for axis, (kernel, stride) in enumerate(zip(attrs["kernel"], attrs["stride"], strict=True)):
        before = attrs["pad"][2 * axis]
        span = (output[1 + axis] - 1) * stride + kernel
        if max(span, before) > _LONGEST_PADDED:
            raise MemoryError
        pads += [before, max(span - before - image[1 + axis], 0)]
    return pads


def _cropped(node: Node, results: tuple[Array, ...]) -> list[Array]:
    """A kernel fills the output that it is given, whatever size its own parameters imply."""
    cropped = []
    for output, result in zip(node.outputs, map(np.asarray, results), strict=True):
        if result.shape != output.shape:
            if result.ndim == len(output.shape):
                result = result[tuple(map(slice, output.shape))]
            result = np.broadcast_to(result, output.shape)
        cropped.append(result)
    return cropped
