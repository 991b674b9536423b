"""The functions of the spec language.

Lists are tuples. Functions on numbers work on tensors too, element by element.
"""

import itertools
import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from tvcore.model.types import Array, element_type
from tvcore.userfiles.cost import check_length, check_limit, product
from tvcore.userfiles.scope import Scope
from tvgen.values import blocks
from tvgen.values.patterns import draw_constant, special_values
from tvgen.values.rows import one_per_row
from tvgen.values.stream import Stream

_MOST_PERMUTED = 6
_MOST_POSITIONS = 1 << 31


def _extreme(plain: Callable[..., Any], elementwise: np.ufunc) -> Callable[..., Any]:
    def extreme(*values: Any) -> Any:
        if len(values) == 1:
            only = values[0]
            return plain(only) if isinstance(only, tuple) else elementwise.reduce(only, axis=None)
        if any(isinstance(value, np.ndarray) for value in values):
            return reduce(elementwise, values)
        return plain(values)

    return extreme


def _rounding(plain: Callable[[Any], int], elementwise: np.ufunc) -> Callable[[Any], Any]:
    return lambda value: elementwise(value) if isinstance(value, np.ndarray) else plain(value)


def _range(*ends: int) -> tuple[int, ...]:
    check_length(len(numbers := range(*ends)))
    return tuple(numbers)


def _permutations(length: int) -> tuple[tuple[int, ...], ...]:
    check_limit(length, _MOST_PERMUTED, "rank {}")
    return tuple(itertools.permutations(range(length)))


def broadcast(*shapes: tuple[int, ...]) -> tuple[int, ...] | None:
    """The shape that equal-rank shapes broadcast to, or None."""
    if len({len(shape) for shape in shapes}) > 1:
        return None
    axes = [set(sizes) - {1} for sizes in zip(*shapes, strict=True)]
    return None if any(len(a) > 1 for a in axes) else tuple(min(a, default=1) for a in axes)


def put(items: tuple[Any, ...], index: int, value: Any) -> tuple[Any, ...]:
    changed = list(items)
    changed[index] = value
    return tuple(changed)


def _factors(number: int) -> tuple[int, ...]:
    """The prime factors, in ascending order."""
    check_limit(number, 1 << 32, "{}")
    found, divisor = [], 2
    while divisor * divisor <= number:
        if number % divisor:
            divisor += 1
        else:
            found.append(divisor)
            number //= divisor
    return (*found, number) if number > 1 else tuple(found)


def _position(shape: tuple[int, ...], axis: int) -> Array:
    """Each element's index along `axis`, in a form that broadcasts to `shape`."""
    check_limit(shape[axis], _MOST_POSITIONS, "an axis of {}")
    return np.arange(shape[axis]).reshape(put((1,) * len(shape), axis, shape[axis]))


def _one_per_row(shape: tuple[int, ...], axis: int, start: int = 0) -> Array:
    check_limit(math.prod(shape), _MOST_POSITIONS, "a tensor of {} elements")
    return one_per_row(shape, axis, start)


def _distinct(indices: Array, count: int) -> Array:
    """Move repeats in each row to indices below `count` that the row leaves unused."""
    check_limit(count, _MOST_POSITIONS, "an axis of {}")
    rows = indices.reshape(-1, indices.shape[-1]).copy()
    order = np.argsort(rows, kind="stable")
    ordered, repeats = np.take_along_axis(rows, order, 1), np.zeros(rows.shape, bool)
    np.put_along_axis(repeats, order[:, 1:], ordered[:, 1:] == ordered[:, :-1], 1)
    # The repeats take the highest unused indices, which lie within a row's length of the top.
    tops = min(rows.shape[1], count)
    is_unused = np.ones((len(rows), tops), bool)
    row, place = np.nonzero((rows >= count - tops) & (rows < count))
    is_unused[row, count - 1 - rows[row, place].astype(np.int64)] = False
    is_taken = is_unused & (is_unused.cumsum(1) <= repeats.sum(1, keepdims=True))
    if np.count_nonzero(is_taken) < np.count_nonzero(repeats):
        raise ValueError(f"a row of {rows.shape[1]} cannot have distinct indices below {count}")
    rows[repeats] = count - 1 - np.nonzero(is_taken)[1]
    return rows.reshape(indices.shape)


def _wrap(value: Any, type: str) -> Any:
    """The signed value that has the same low bits."""
    half = 1 << (element_type(type).bits - 1)
    return (value + half) % (2 * half) - half


def _rounded(value: Any, type: str) -> Any:
    result = np.asarray(value, np.float64).astype(element_type(type).dtype).astype(np.float64)
    return result if isinstance(value, np.ndarray) else float(result)


def _epsilon(type: str) -> float:
    return 2.0 ** -element_type(type).fraction_bits


def _relative(value: Any, type: str) -> Any:
    return _epsilon(type) * np.maximum(np.abs(value), element_type(type).smallest_normal)


def _zero_points(type: str) -> tuple[int, ...]:
    element = element_type(type)
    low, high = int(element.lowest), int(element.highest)
    return (0, low, -3, 17, high) if low else (0, 3, (high + 1) // 2, 200, high)


def _special(type: str, index: Any) -> Any:
    values = special_values(element_type(type).name)
    return values[index % len(values)]


def draw(scope: Scope, call: str, *arguments: Any) -> Array:
    """Draw a constant from a stream that depends on the case and on the text of the call."""
    if (seed := scope.outermost.seed) is None:
        raise ValueError("draw() may fill constants and attributes, but not sizes or choices")
    period = next(iter(scope.outermost.periods), 0)
    return draw_constant(Stream(f"{seed}/{call}", period), *arguments)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    # Numbers and tensors.
    "abs": abs,
    "min": _extreme(min, np.minimum),
    "max": _extreme(max, np.maximum),
    "floor": _rounding(math.floor, np.floor),
    "ceil": _rounding(math.ceil, np.ceil),
    "round": _rounding(round, np.rint),
    "sqrt": np.sqrt,
    "log": np.log,
    "log2": np.log2,
    "expm1": np.expm1,
    "finite": np.isfinite,
    "where": np.where,
    "position": _position,
    "one_per_row": _one_per_row,
    "distinct": _distinct,
    "per_block": blocks.per_block,
    "from_bits": blocks.from_bits,
    "gguf": blocks.gguf,
    "gguf_within": blocks.gguf_within,
    "gguf_block": blocks.gguf_block,
    # Lists.
    "len": len,
    "sum": sum,
    "all": lambda values: bool(np.all(values)),
    "any": lambda values: bool(np.any(values)),
    "product": product,
    "range": _range,
    "sorted": lambda values: tuple(sorted(values)),
    "permutations": _permutations,
    "factors": _factors,
    "put": put,
    "broadcast": broadcast,
    # Types.
    "bits": lambda type: element_type(type).bits,
    "lowest": lambda type: element_type(type).lowest,
    "highest": lambda type: element_type(type).highest,
    "is_float": lambda type: element_type(type).is_float,
    "smallest_normal": lambda type: element_type(type).smallest_normal,
    "epsilon": _epsilon,
    "ulp": lambda value, type: element_type(type).ulp(np.asarray(value, np.float64)),
    "relative": _relative,
    "rounded": _rounded,
    "wrap": _wrap,
    "zero_points": _zero_points,
    "special": _special,
}
