"""Conditions: tests of single facts, joined by "and" and then by "or"."""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

Value = bool | int | float | str
Facts = dict[str, Value]
FactItems = Iterator[tuple[str, Value]]

# Two tests that the search counts as one, since a kernel's tail loop depends on both together.
TAIL = "above and not a multiple of"
# A kernel that takes a row as one block pads it to a power of 2, as those in Triton do.
PADDED, UNPADDED = "not a power of", "a power of"

# Each test works on a single value, and on an array of values.
TESTS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "multiple of": lambda fact, value: fact % value == 0,
    "not a multiple of": lambda fact, value: fact % value != 0,
    "one above a multiple of": lambda fact, value: fact % value == 1,
    "one below a multiple of": lambda fact, value: fact % value == value - 1,
    TAIL: lambda fact, value: (fact % value != 0) & (fact > value),
    PADDED: lambda fact, _: np.frexp(fact)[0] != 0.5,
    UNPADDED: lambda fact, _: np.frexp(fact)[0] == 0.5,
}
_EXTENTS = (".", "kernel", "terms")
_COUNTS = (".size", ".rows", "long_axes", "prod(input.", "prod(output.")


class Term(NamedTuple):
    """A test of one fact. It is false if a case lacks the fact, such as an axis past its rank."""

    fact: str
    test: str
    value: Value

    def holds(self, facts: Facts) -> bool:
        value = facts.get(self.fact)
        if value is None or isinstance(value, str) != isinstance(self.value, str):
            return False
        return bool(TESTS[self.test](value, self.value))

    @property
    def is_limit(self) -> bool:
        """Whether the term compares a number with a threshold, and not with another number."""
        return self.test in (">", ">=", "<", "<=") and " - " not in self.fact

    @property
    def is_size_guard(self) -> bool:
        """Whether the term says only that a tensor is not tiny."""
        fact, test, value = self
        if test not in (">", ">=", "!=") or isinstance(value, str) or " - " in fact:
            return False
        if fact.endswith("rank"):
            return value <= 1
        return value <= 32 and any(word in fact for word in _COUNTS)

    @property
    def is_extent_guard(self) -> bool:
        """Whether the term says only that an extent is above 1."""
        is_extent = self.fact.isupper() or any(word in self.fact for word in _EXTENTS)
        return is_extent and " - " not in self.fact and self[1:] in ((">", 1), ("!=", 1))

    @property
    def is_weak(self) -> bool:
        """Whether the term rules out only the largest values, or an outer extent of 1."""
        is_count = type(self.value) is int and not self.fact.endswith("bits")
        is_limit = self.test in ("<", "<=") and self.value != 0 and is_count
        is_inner = self.fact.endswith(("[-1]", "[axis]", "terms"))
        return is_limit or (self.is_extent_guard and not is_inner)

    @property
    def is_specific(self) -> bool:
        """Whether the term is more than a type or a least size, which unrelated faults share."""
        is_small = self.is_size_guard or (self.is_extent_guard and "." in self.fact)
        return not is_small and not self.fact.endswith(("type", "kind", "bits"))

    def __str__(self) -> str:
        fact, test, value = self
        if isinstance(value, bool):
            if " " not in fact:
                return f"{fact} == {str(value).lower()}"
            return fact if value else f"not ({fact})"
        if "multiple" in test or "power" in test:
            return f"{fact} is {'a ' * (test == 'multiple of')}{test} {value}"
        if " - " in fact and value == 0:
            return fact.replace(" - ", f" {test} ")
        return f"{fact} {test} {_shortest(value) if isinstance(value, float) else value}"


def _shortest(value: float) -> float:
    """The number as it was written, if it has since been rounded to float32."""
    with np.errstate(over="ignore"):
        single = np.float32(value)
    return float(str(single)) if float(single) == value else value


Clause = tuple[Term, ...]
# True where any clause is. A clause of no terms is always true.
Condition = tuple[Clause, ...]
ALWAYS: Condition = ((),)


def all_terms(condition: Condition) -> Clause:
    return tuple(dict.fromkeys(term for clause in condition for term in clause))


def shared_terms(condition: Condition) -> list[Term]:
    return [term for term in condition[0] if all(term in clause for clause in condition)]


def without(clause: Clause, term: Term) -> Clause:
    return tuple(other for other in clause if other != term)


def without_terms(condition: Condition, terms: Clause) -> Condition:
    for term in terms:
        condition = tuple(without(clause, term) for clause in condition)
    return condition


def expand_tail_terms(condition: Condition) -> Condition:
    def plain(term: Term) -> Clause:
        tests = ("not a multiple of", ">") if term.test == TAIL else (term.test,)
        return tuple(term._replace(test=test) for test in tests)

    return tuple(tuple(simple for term in clause for simple in plain(term)) for clause in condition)


def phrases(condition: Condition, alone: bool) -> list[str]:
    """Word a condition as phrases to join with "and": the shared terms, then the alternatives."""
    shared = shared_terms(condition)
    rests = [[term for term in clause if term not in shared] for clause in condition]
    if not all(rests):
        return list(map(str, shared))
    either = " or ".join(_join_with_and(map(str, rest)) for rest in rests)
    return [*map(str, shared), either if alone and not shared else f"({either})"]


def _join_with_and(terms: Iterable[str]) -> str:
    text = " and ".join(terms)
    return f"({text})" if " and " in text else text
