"""Rules for calls that move elements, or choose among them by order. They add no error."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvref.bounded.array import Ambiguous, Bounded, CannotCarry, bounded_in, rule, substituted

_MOVES = (
    *("reshape", "ravel", "squeeze", "expand_dims", "atleast_1d", "atleast_2d", "atleast_3d"),
    *("transpose", "swapaxes", "moveaxis", "rollaxis", "flip", "flipud", "fliplr", "rot90", "roll"),
    *("broadcast_to", "broadcast_arrays", "tile", "repeat", "copy", "append", "insert", "delete"),
    *("concatenate", "stack", "hstack", "vstack", "dstack", "column_stack", "block"),
    *("split", "array_split", "hsplit", "vsplit", "dsplit", "unstack", "matrix_transpose"),
    *("take", "take_along_axis", "tril", "triu", "diag", "diagonal"),
)
_BY_ORDER = ("max", "amax", "min", "amin", "sort", "partition", "all", "any")


def _moved(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    found = bounded_in((arguments, keywords))
    # Beside floats, whole numbers may be indices.
    for indices in (x for x in found[1:] if not x.is_float):
        indices.certain()
    parts = [
        function(*substituted(arguments, part), **substituted(keywords, part))
        for part in map(attrgetter, ("value", "low", "high"))
    ]
    if isinstance(parts[0], list | tuple):
        return [Bounded(v, lo, hi, found[0].arithmetic) for v, lo, hi in zip(*parts, strict=True)]
    return Bounded(parts[0], parts[1], parts[2], found[0].arithmetic)


def _by_order(function: Callable[..., Any], x: Bounded, *arguments: Any, **keywords: Any) -> Any:
    if x.is_open.any():  # A kernel may have NaN there, which has no place in the order.
        raise Ambiguous
    return _moved(function, x, *arguments, **keywords)


def _index(function: Callable[..., Any], x: Bounded, axis: Any = None, **keywords: Any) -> Bounded:
    """The index of an extreme, if it stays so with its own range at either end."""
    x, axis = (x.flatten(), 0) if axis is None else (x, axis)
    chosen = np.zeros(x.shape, bool)
    np.put_along_axis(chosen, function(x.value, axis, keepdims=True), True, axis)
    found = function(x.value, axis, **keywords)
    for own, others in ((x.low, x.high), (x.high, x.low)):
        if (function(np.where(chosen, own, others), axis, **keywords) != found).any():
            raise Ambiguous
    return Bounded.exactly(found, x.arithmetic)


@rule("argsort")
def _argsort(x: Bounded, axis: int = -1, **_: Any) -> Bounded:
    order = np.argsort(x.value, axis, kind="stable")
    low, high = (
        np.moveaxis(np.take_along_axis(end, order, axis), axis, 0) for end in (x.low, x.high)
    )
    if (high[:-1] >= low[1:]).any():  # Ties too, since kernels may order them either way.
        raise Ambiguous
    return Bounded.exactly(order, x.arithmetic)


@rule("pad")
def _pad(x: Bounded, pad_width: Any, mode: str = "constant", **keywords: Any) -> Any:
    if mode in ("mean", "median", "linear_ramp", "empty") or "reflect_type" in keywords:
        raise CannotCarry(f"np.pad with the mode {mode}")
    return _moved(np.pad, x, pad_width, mode, **keywords)


def _like(fill: Any, x: Bounded, dtype: Any = None, shape: Any = None) -> Bounded:
    result = Bounded.exactly(np.zeros_like(x.value, dtype, shape=shape), x.arithmetic)
    result[...] = fill
    return result


for _name in filter(partial(hasattr, np), _MOVES):  # Older releases of NumPy lack a few.
    rule(_name)(partial(_moved, getattr(np, _name)))
for _name in _BY_ORDER:
    rule(_name)(partial(_by_order, getattr(np, _name)))
for _name in ("maximum", "minimum"):
    rule(f"{_name}.reduce")(partial(_by_order, getattr(np, _name).reduce))
    rule(f"{_name}.accumulate")(partial(_by_order, getattr(np, _name).accumulate))
rule("sliding_window_view")(partial(_moved, sliding_window_view))
rule("argmax")(partial(_index, np.argmax))
rule("argmin")(partial(_index, np.argmin))
rule("zeros_like", "empty_like")(partial(_like, 0))
rule("ones_like")(partial(_like, 1))
rule("full_like")(lambda x, fill_value, **keywords: _like(fill_value, x, **keywords))
rule("shape")(attrgetter("shape"))
rule("ndim")(attrgetter("ndim"))
rule("size")(lambda x, axis=None: np.size(x.value, axis))
