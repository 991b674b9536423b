"""`Bounded`, and how NumPy's calls on it find their rules."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from tvcore.model.types import Array, widen
from tvref.bounded.arithmetic import Arithmetic

F = TypeVar("F", bound=Callable[..., Any])

# By the name of a ufunc or a function. A ufunc's method is named as in `add.reduce`.
RULES: dict[str, Callable[..., Any]] = {}
# Methods that do what the function of the same name does.
_METHODS = (
    *("sum", "mean", "var", "std", "prod", "cumsum", "cumprod", "max", "min", "argmax", "argmin"),
    *("argsort", "all", "any", "clip", "round", "dot", "trace", "diagonal", "copy", "ravel"),
    *("squeeze", "swapaxes", "take", "repeat"),
)


class CannotCarry(Exception):
    """A call has no rule for its error. The message is the call's name."""


class LateGuard(Exception):
    """A test for infinity or NaN follows a step whose result is open, so any kernel would pass."""


class Ambiguous(Exception):
    """Right backends could disagree on an index or a branch, so the data set is no test."""


def rule(*names: str) -> Callable[[F], F]:
    """Register a function as the rule for some NumPy calls, whose arguments it takes."""

    def register(function: F) -> F:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


class Bounded(NDArrayOperatorsMixin):
    """An exact `value`, and the range from `low` to `high` that holds what right kernels compute.

    Where all three are NaN, a kernel has NaN. Where the range is from -inf to inf, it may have
    anything, NaN too.
    """

    def __init__(self, value: Any, low: Any, high: Any, arithmetic: Arithmetic) -> None:
        self.value: Array = np.asarray(value)
        self.low: Array = np.asarray(low)
        self.high: Array = np.asarray(high)
        self.arithmetic = arithmetic

    @staticmethod
    def exactly(values: Any, arithmetic: Arithmetic) -> "Bounded":
        values = np.asarray(values)
        wide = values.astype(np.float64, copy=False) if values.dtype.kind == "f" else widen(values)
        value = wide.copy() if wide is values else np.asarray(wide, order="C")
        return Bounded(value, value.copy(), value.copy(), arithmetic)

    def flushable(self, smallest_normal: float) -> "Bounded":
        """Let the range reach zero wherever it holds a subnormal."""
        above = (self.low > 0) & (self.low < smallest_normal)
        below = (self.high < 0) & (self.high > -smallest_normal)
        if not np.count_nonzero(above | below):
            return self
        low, high = np.where(above, 0, self.low), np.where(below, 0, self.high)
        return Bounded(self.value, low, high, self.arithmetic)

    def off_by(self, error: Any) -> "Bounded":
        """Widen the range at both ends. Where `error` is not finite, anything goes."""
        if not np.count_nonzero(is_open := ~np.isfinite(error)):
            return Bounded(self.value, self.low - error, self.high + error, self.arithmetic)
        low = np.where(is_open, -np.inf, self.low - error)
        high = np.where(is_open, np.inf, self.high + error)
        return Bounded(self.value, low, high, self.arithmetic)

    @property
    def is_float(self) -> bool:
        return self.value.dtype.kind == "f"

    @property
    def is_exact(self) -> bool:
        return not np.count_nonzero(self.low < self.high)

    @property
    def is_open(self) -> Array:
        return np.asarray((self.low == -np.inf) & (self.high == np.inf))

    @property
    def radius(self) -> Array:
        """The furthest that the range reaches from the value. It is infinite if that is unknown."""
        reach = np.maximum(self.value - self.low, self.high - self.value)
        if np.count_nonzero(np.isfinite(reach)) == reach.size:
            return np.asarray(reach)
        is_nan = np.isnan(self.value) & np.isnan(self.low)
        is_sure = is_nan | ((self.low == self.value) & (self.high == self.value))
        return np.where(is_sure, 0.0, np.where(np.isnan(reach), np.inf, reach))

    @property
    def size_bound(self) -> Array:
        """The largest finite magnitude at either end of the range."""
        return np.asarray(np.maximum(finite_size(self.low), finite_size(self.high)))

    def certain(self) -> Array:
        """Return the value, for use as an index or a condition."""
        if not self.is_exact:
            raise Ambiguous
        return self.value

    def map(self, move: Callable[[Array], Any]) -> "Bounded":
        """Apply a function that keeps the order of values, such as one that only moves them."""
        return Bounded(move(self.value), move(self.low), move(self.high), self.arithmetic)

    # What follows makes it look like an array.

    shape = property(lambda self: self.value.shape)
    ndim = property(lambda self: self.value.ndim)
    size = property(lambda self: self.value.size)
    dtype = property(lambda self: self.value.dtype)
    T = property(lambda self: self.map(np.transpose))
    mT = property(lambda self: self.swapaxes(-1, -2))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        name = ufunc.__name__ + f".{method}" * (method != "__call__")
        (out,) = keywords.pop("out", (None,))
        result = _call(name, getattr(ufunc, method), inputs, keywords)
        if out is None:
            return result
        out[...] = result
        return out

    def __array_function__(self, function: Any, _: Any, arguments: Any, keywords: Any) -> Any:
        return _call(function.__name__, function, arguments, keywords)

    def __getattr__(self, name: str) -> Any:
        if name in _METHODS:
            return partial(getattr(np, name), self)
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute {name!r}")
        raise CannotCarry(f"the method {name}")

    def reshape(self, *shape: Any, **keywords: Any) -> "Bounded":
        return self.map(lambda part: part.reshape(*shape, **keywords))

    def transpose(self, *axes: Any) -> "Bounded":
        return self.map(lambda part: part.transpose(*axes))

    def flatten(self) -> "Bounded":
        return self.map(np.ndarray.flatten)

    def astype(self, dtype: Any, **_: Any) -> Any:
        return RULES["astype"](self, dtype)

    def item(self) -> Any:
        return self.reshape(()) if self.is_float else self.certain().item()

    def __getitem__(self, index: Any) -> "Bounded":
        index = substituted(index, Bounded.certain)
        return self.map(lambda part: part[index])

    def __setitem__(self, index: Any, other: Any) -> None:
        index = substituted(index, Bounded.certain)
        if not isinstance(other, Bounded):
            other = Bounded.exactly(other, self.arithmetic)
        self.value[index], self.low[index], self.high[index] = other.value, other.low, other.high

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator["Bounded"]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        return bool((self != 0).certain())

    def __index__(self) -> int:
        return self.certain().__index__()

    def __float__(self) -> NoReturn:
        raise CannotCarry("float(), like the functions of math,")

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        if self.is_float:
            raise CannotCarry("np.array, like np.asarray, np.vectorize or a store into np.zeros,")
        return np.array(self.certain(), dtype)


def finite_size(values: Array) -> Array:
    """Return the magnitudes, with zero for infinity and NaN."""
    sizes = np.asarray(np.abs(values))
    is_finite = np.isfinite(sizes)
    return sizes if np.count_nonzero(is_finite) == sizes.size else np.where(is_finite, sizes, 0)


def substituted(arguments: Any, part: Callable[[Bounded], Any]) -> Any:
    """Replace each `Bounded` in nested lists, tuples and dicts by a part of it."""
    if isinstance(arguments, Bounded):
        return part(arguments)
    if isinstance(arguments, list | tuple):
        return type(arguments)(substituted(item, part) for item in arguments)
    if isinstance(arguments, dict):
        return {name: substituted(item, part) for name, item in arguments.items()}
    return arguments


def bounded_in(arguments: Any) -> list[Bounded]:
    found: list[Bounded] = []
    substituted(arguments, found.append)
    return found


def _call(name: str, plain: Callable[..., Any], arguments: Any, keywords: dict[str, Any]) -> Any:
    has_float = any(isinstance(x, Bounded) and x.is_float for x in arguments)
    operands = [] if has_float else bounded_in((arguments, keywords))
    if operands and all(not operand.is_float and operand.is_exact for operand in operands):
        result = plain(
            *substituted(arguments, Bounded.certain), **substituted(keywords, Bounded.certain)
        )
        # Any call on whole numbers that gives whole numbers is exact.
        if isinstance(result, np.ndarray | np.generic) and result.dtype.kind in "biu":
            return Bounded.exactly(result, operands[0].arithmetic)
    if name not in RULES:
        raise CannotCarry(f"np.{name}")
    # Every float is float64 here, and a kernel's own formats are the rules' concern.
    keywords = {key: item for key, item in keywords.items() if key != "dtype" or "like" in name}
    try:
        return RULES[name](*arguments, **keywords)
    except TypeError as error:
        if unknown := [key for key in keywords if f"argument '{key}'" in str(error)]:
            raise CannotCarry(f"np.{name} with {unknown[0]}=") from None
        raise
