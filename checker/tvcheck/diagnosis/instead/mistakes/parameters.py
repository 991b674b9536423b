"""Mistakes in a node's attributes, and in the operands that act as such, like zero points."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np

from tvcheck.diagnosis.instead.hypothesis import Hypothesis, edited
from tvcheck.diagnosis.instead.mistakes import changes
from tvcheck.diagnosis.instead.mistakes.axes import sizes
from tvcheck.harness.observation import Observation
from tvcore import Operand
from tvcore.model.types import TYPES, Array

# The values that each attribute has in the suite, where they are few.
Choices = Mapping[str, Collection[Any]]
_LONGEST = 12


class Number(NamedTuple):
    """One number of a parameter, or with no place given all of them."""

    name: str
    at: int | None = None

    def __str__(self) -> str:
        return self.name if self.at is None else f"{self.name}[{self.at}]"

    def read(self, seen: Observation) -> Array:
        values = _parameters(seen)[self.name]
        return values if self.at is None else values[self.at]


# The value that takes a number's place in a call.
_Source = Callable[[Observation], Any]


def is_parameter(operand: Operand) -> bool:
    is_list = operand.type == "shape" and math.prod(operand.shape) <= _LONGEST
    return operand.name.endswith("_zp") or (is_list and len(operand.shape) == 1)


def mistakes(seen: Observation, choices: Choices) -> Iterator[Hypothesis]:
    for name, value in seen.node.attrs.items():
        others = [not value] if isinstance(value, bool) else choices.get(name, ())
        for other in others:
            if other != value:
                shown = f"{other:g}" if isinstance(other, float) else str(other)
                words = f"with {name} taken as {shown.lower() if other is bool(other) else shown}"
                cost = 1 if isinstance(other, str | bool) else 2.5
                yield edited(words, cost, {name: partial(_constant, other)})
        if isinstance(value, bool):
            yield edited(f"with {name} inverted", 2, {name: lambda value, _: not value})
        elif isinstance(value, str) and len(others) == 2:
            yield edited(f"with the other {name}", 2, {name: partial(_other, others)})
    parameters = _parameters(seen)
    bits = {operand.name: TYPES[operand.type].bits for operand in seen.node.inputs}
    for name, values in parameters.items():
        yield from _of_one(seen, name, values, bits.get(name, 0))
    yield from _of_pairs(parameters)
    zero_points = [name for name in parameters if name.endswith("_zp")]
    inputs = [name for name in zero_points if not name.startswith("output")]
    for words, names in {"the inputs' zero points": inputs, "all zero points": zero_points}.items():
        for change in changes.of_values(np.zeros(1, int)) if len(names) > 1 else ():
            sources = {n: partial(_changed, n, change.apply) for n in map(Number, names)}
            yield _with(f"{words} {change.words}", change.cost + 0.5, sources)


def _constant(value: Any, *_: object) -> Any:
    return value


def _other(both: Collection[Any], value: str, _: Observation) -> Any:
    return next(other for other in both if other != value)


def _parameters(seen: Observation) -> dict[str, Array]:
    found = {}
    for name, value in seen.node.attrs.items():
        numbers = value if isinstance(value, list) else [value]
        if 0 < len(numbers) <= _LONGEST and all(type(n) in (int, float) for n in numbers):
            found[name] = np.array(value)
    pairs = zip(seen.node.inputs, seen.arguments, strict=True)
    return found | {operand.name: array for operand, array in pairs if is_parameter(operand)}


def _of_one(seen: Observation, name: str, values: Array, bits: int) -> Iterator[Hypothesis]:
    whole, singles = Number(name), [Number(name, at) for at in range(values.size)]
    for number in [whole, *(singles if values.size > 1 else ())]:
        for words, cost, change in changes.of_values(values, bits):
            source = partial(_changed, number, change)
            if not np.array_equal(source(seen), number.read(seen)):
                yield _with(f"{number} {words}", cost + (number != whole) / 4, {number: source})
    if values.size > 1:
        yield from _of_list(whole, values.size)
    elif name.startswith(("min", "max")):
        limit = math.inf if name.startswith("max") else -math.inf
        yield edited(f"with {name} ignored", 0.5, {name: partial(_no_limit, limit)})
    elif name in seen.node.attrs and not name.endswith("_zp"):
        yield from _from_sizes(seen, whole, values.dtype.kind == "f")


def _no_limit(limit: float, value: float, seen: Observation) -> float:
    traits = TYPES[seen.node.outputs[0].type]
    return limit if traits.is_float else int(np.clip(limit, traits.lowest, traits.highest))


def _of_list(whole: Number, length: int) -> Iterator[Hypothesis]:
    ways: dict[str, Callable[[Array], Array]] = {
        "in reverse order": np.flip,
        "with its pairs in reverse order": lambda x: x.reshape(-1, 2)[::-1].ravel(),
        "with each pair exchanged": lambda x: x.reshape(-1, 2)[:, ::-1].ravel(),
        "with the first of each pair for both": lambda x: x[::2].repeat(2),
        "with the second of each pair for both": lambda x: x[1::2].repeat(2),
        "with each pair split evenly": lambda x: _split_evenly(x.reshape(-1, 2).sum(1)),
        "as all starts, then all ends": lambda x: x.reshape(2, -1).T.ravel(),
        "with its first value for all": lambda x: x[:1].repeat(len(x)),
        "as the inverse permutation": lambda x: np.argsort(x) if x.max() < len(x) else x,
    }
    for words, change in ways.items():
        yield _with(f"{whole} read {words}", 2.2, {whole: partial(_changed, whole, change)})
    for first, second in combinations([Number(whole.name, at) for at in range(length)], 2):
        yield from _confused(first, second, 1.5)


def _split_evenly(totals: Array) -> Array:
    return np.ravel([totals // 2, totals - totals // 2], order="F")


def _of_pairs(parameters: Mapping[str, Array]) -> Iterator[Hypothesis]:
    for (first, a), (second, b) in combinations(parameters.items(), 2):
        if a.shape == b.shape and (a.dtype.kind == "f") == (b.dtype.kind == "f"):
            yield from _confused(Number(first), Number(second), 2)


def _confused(first: Number, second: Number, cost: float) -> Iterator[Hypothesis]:
    yield _with(f"{first} and {second} exchanged", cost, {first: second.read, second: first.read})
    for used, meant in permutations((first, second)):
        yield _with(f"{used} in place of {meant}", cost + 0.25, {meant: used.read})


def _from_sizes(seen: Observation, number: Number, is_float: bool) -> Iterator[Hypothesis]:
    """A kernel may work a parameter out from the shapes, where it should read it."""
    names = list(sizes(seen.node))
    if number.name == "axis":
        last = {number: lambda seen: seen.inputs[0].ndim - 1}
        yield _with("the last axis in place of axis", 1.5, last)
    for name in names if is_float else ():
        yield _with(f"{number} taken as 1 / sqrt({name})", 3, {number: partial(_root, name)})
    for a, b in () if is_float else permutations(names, 2):
        yield _with(f"{number} taken as {a} - {b}", 4, {number: partial(_difference, a, b)})


def _root(name: str, seen: Observation) -> float:
    return 1 / math.sqrt(sizes(seen.node)[name])


def _difference(first: str, second: str, seen: Observation) -> int:
    return sizes(seen.node)[first] - sizes(seen.node)[second]


def _changed(number: Number, change: Callable[[Array], Array], seen: Observation) -> Array:
    return change(np.asarray(number.read(seen)))


def _with(words: str, cost: float, sources: Mapping[Number, _Source]) -> Hypothesis:
    def edit(name: str, value: Any, seen: Observation) -> Any:
        before = np.asarray(value)
        after = before.astype(float if before.dtype.kind == "f" else np.int64)
        for number, source in sources.items():
            if number.name == name:
                after[... if number.at is None else number.at] = source(seen)
        if not isinstance(value, np.ndarray):
            return after.tolist()
        _refuse_growth(before, after, seen)
        return after.astype(value.dtype) if (after.astype(value.dtype) == after).all() else after

    return edited(f"with {words}", cost, {n.name: partial(edit, n.name) for n in sources})


def _refuse_growth(before: Array, after: Array, seen: Observation) -> None:
    """Pads and multiples decide how large a result is, so others could fill the memory."""
    if seen.node.op in ("pad", "tile"):
        growth = np.prod(np.maximum((after + 1.0) / (before + 1.0), 1))
        if growth > 64:
            raise MemoryError
