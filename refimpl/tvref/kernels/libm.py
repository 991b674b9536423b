"""Functions from the C library. NumPy picks its own versions by CPU, and their last bits differ."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from tvcore.model.types import Array
from tvref.kernels.exp import exp_of_many
from tvref.kernels.jit import kernel, reads, writes

# An array, or one that carries its error.
Values = TypeVar("Values")

_UNARY = ("exp", "log", "sin", "cos", "tanh", "erf")
# So many exponentials are worth loading another kernel.
_MANY = 1 << 15


@kernel("intp", reads("float64"), writes("float64"))
def _unary(which: int, values: Array, out: Array) -> None:
    # One loop for all six compiles in a fraction of the time of six loops.
    for index in range(values.size):
        value = values[index]
        if which == 0:
            out[index] = math.exp(value)
        elif which == 1:
            out[index] = math.log(value)
        elif which == 2:
            out[index] = math.sin(value)
        elif which == 3:
            out[index] = math.cos(value)
        elif which == 4:
            out[index] = math.tanh(value)
        else:
            out[index] = math.erf(value)


@kernel(reads("float64"), reads("float64"), writes("float64"))
def _power(bases: Array, exponents: Array, out: Array) -> None:
    for index in range(bases.size):
        out[index] = math.pow(bases[index], exponents[index])


def _elementwise(name: str) -> Callable[[Values], Values]:
    which = _UNARY.index(name)

    def apply(values: Any) -> Any:
        if not isinstance(values, np.ndarray | np.generic):  # It carries its error.
            return values.__array_function__(apply, (), (values,), {})
        out = np.empty(values.shape)
        if name == "exp" and out.size >= _MANY:
            exp_of_many(values.ravel(), out.reshape(-1))
        else:
            _unary(which, values.ravel(), out.reshape(-1))
        return out

    apply.__name__ = name
    return apply


exp, log, sin, cos, tanh, erf = map(_elementwise, _UNARY)


def power(bases: Any, exponents: Any) -> Array:
    """Raise `bases` to `exponents`, with broadcasting."""
    if not isinstance(bases, np.ndarray | np.generic):
        return cast(Array, bases**exponents)
    out = np.empty(np.broadcast_shapes(bases.shape, exponents.shape))
    bases, exponents = np.broadcast_to(bases, out.shape), np.broadcast_to(exponents, out.shape)
    _power(bases.ravel(), exponents.ravel(), out.reshape(-1))
    return out
