"""Facts about attributes, constants and the spec's sizes, alone and in pairs."""

import math
from itertools import combinations
from typing import Any, TypeGuard

from tvcheck.diagnosis.terms import Pairs

_LONGEST_LIST = 12
_MOST_COMPARED = 6


def is_list(value: object) -> TypeGuard[list[int]]:
    return isinstance(value, list) and bool(value) and all(type(each) is int for each in value)


def setting_facts(settings: dict[str, Any]) -> Pairs:
    lists: dict[str, list[int]] = {}
    numbers: dict[str, Any] = {}
    for name, value in settings.items():
        name = "attrs.mode" if name == "mode" else name
        if isinstance(value, bool | int | float | str):
            yield name, value
            if type(value) in (int, float):
                numbers[name] = value
        elif is_list(value):
            lists[name] = value
            yield from _list(name, value)
    for (a, first), (b, second) in combinations(numbers.items(), 2):
        if (a.isupper() and b.isupper()) or a.rpartition("_")[2] == b.rpartition("_")[2]:
            yield f"{a} - {b}", first - second
    for (a, left), (b, right) in combinations(lists.items(), 2):
        if len(left) == len(right) <= _MOST_COMPARED:
            yield from gaps_between(a, left, b, right)


def _list(name: str, values: list[int]) -> Pairs:
    yield f"max({name})", max(values)
    yield f"min({name})", min(values)
    yield f"max(abs({name}))", max(map(abs, values))
    if len(values) > _LONGEST_LIST:
        return
    yield from ((f"{name}[{at}]", each) for at, each in enumerate(values))
    yield from ((f"{name}[{-at}]", values[-at]) for at in (1, 2) if at <= len(values))
    if len(values) > 1 and len(set(values)) == 1:  # Fast paths are written for square windows.
        yield f"all({name})", values[0]
    if "pad" in name and len(values) > 2:  # Each axis has a pad before it, and one after.
        yield f"{name} is symmetric", values[::2] == values[1::2]
        yield f"max({name}[::2])", max(values[::2])
        yield f"max({name}[1::2])", max(values[1::2], default=0)
        for at in range(0, min(len(values), _MOST_COMPARED), 2):
            yield f"max({name}[{at}:{at + 2}])", max(values[at : at + 2])
            yield f"min({name}[{at}:{at + 2}])", min(values[at : at + 2])
    else:
        yield f"prod({name})", math.prod(values)
    if len(values) <= _MOST_COMPARED:
        for (a, first), (b, second) in combinations(enumerate(values), 2):
            yield f"{name}[{a}] - {name}[{b}]", first - second


def gaps_between(a: str, left: list[int], b: str, right: list[int]) -> Pairs:
    gaps = [x - y for x, y in zip(left, right, strict=True)]
    yield f"{a} equals {b}", left == right
    yield from ((f"{a}[{at}] - {b}[{at}]", gap) for at, gap in enumerate(gaps))
    yield f"{a} < {b} on some axis", min(gaps) < 0
    yield f"{a} > {b} on some axis", max(gaps) > 0
