"""How an operator's function is registered, found and called."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeVar

import numpy as np

from tvcore.model.node import Node
from tvcore.model.types import Array, widen
from tvref import operators
from tvref.bounded import Arithmetic, Bounded
from tvref.rows import RowsOf

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Reference:
    """An operator's function.

    It takes the inputs in order, widened to float64 or int64 unless `stored`. By keyword it
    takes those of these that it names: any attribute; `node`; and `bound`, which asks a dot
    product for the sum that scales its error (coefficients by magnitude, padding multiplied).
    It returns an array or a tuple of them. Inexact results are float64 and not yet rounded.
    If it is `elementwise`, each result depends only on the operands' elements that broadcast to it.
    If it `states_roundings`, it takes and returns `Bounded` arrays, and itself marks the steps that
    a kernel may round to the tensor's type.
    """

    function: Callable[..., Any]
    stored: bool = False
    elementwise: bool = False
    states_roundings: bool = False
    # For a derived one with one result: the rows that need not be worked out if they equal others.
    rows: RowsOf | None = None

    @cached_property
    def _keywords(self) -> frozenset[str]:
        return frozenset(inspect.signature(self.function).parameters)

    def __call__(self, node: Node, inputs: Sequence[Array], bound: bool = False) -> list[Array]:
        if self.states_roundings:
            exact = [Bounded.exactly(array, Arithmetic(is_exact=True)) for array in inputs]
            return [result.value for result in self.call(node, exact)]
        results = self.call(node, inputs if self.stored else list(map(widen, inputs)), bound)
        return list(map(np.asarray, results))

    def call(self, node: Node, arguments: Sequence[Any], bound: bool = False) -> list[Any]:
        """Call the function on `arguments` as they are, and list whatever it returns."""
        offered = {"node": node, "bound": bound, **node.attrs}
        keywords = {name: value for name, value in offered.items() if name in self._keywords}
        with np.errstate(all="ignore"):
            result = self.function(*arguments, **keywords)
        return list(result) if isinstance(result, tuple) else [result]


_REGISTERED: dict[str, Reference] = {}


def operator(function: F) -> F:
    """Register `function` under its name, less a trailing underscore (`abs_`)."""
    _REGISTERED[function.__name__.rstrip("_")] = Reference(function)
    return function


def elementwise_operator(function: F) -> F:
    """Register an operator that may be computed a slab at a time."""
    _REGISTERED[function.__name__.rstrip("_")] = Reference(function, elementwise=True)
    return function


def stored_operator(function: F) -> F:
    """Register an operator that takes its inputs as stored, to save a copy, or as float64."""
    _REGISTERED[function.__name__.rstrip("_")] = Reference(function, stored=True)
    return function


def derived_operator(function: F) -> F:
    """Register an operator whose formula runs on `Bounded` arrays, and so gives its own bound."""
    _REGISTERED[function.__name__] = Reference(function, states_roundings=True)
    return function


def derived_operator_on(rows: RowsOf) -> Callable[[F], F]:
    """Register a derived operator whose `rows` are worked out apart from one another."""

    def register(function: F) -> F:
        _REGISTERED[function.__name__] = Reference(function, states_roundings=True, rows=rows)
        return function

    return register


def derived_elementwise_operator(function: F) -> F:
    """Register an operator that is both derived and elementwise."""
    _REGISTERED[function.__name__] = Reference(function, elementwise=True, states_roundings=True)
    return function


@cache
def references() -> dict[str, Reference]:
    """Return every built-in operator, by name."""
    for module in pkgutil.iter_modules(operators.__path__):
        importlib.import_module(f"{operators.__name__}.{module.name}")
    return _REGISTERED
