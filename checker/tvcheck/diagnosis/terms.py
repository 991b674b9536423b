"""Conditions: tests of single facts, joined by "and" and then by "or"."""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

Value = bool | int | float | str
Facts = dict[str, Value]
Pairs = Iterator[tuple[str, Value]]

# One test to the search, since kernels treat the two together. `spelt_out` parts them.
TAIL = "above and not a multiple of"

# Each works on one value, and on an array of them.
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
}


class Term(NamedTuple):
    """It is false of a case that lacks the fact, such as an axis beyond its rank."""

    fact: str
    test: str
    value: Value

    def holds(self, facts: Facts) -> bool:
        found = facts.get(self.fact)
        if found is None or isinstance(found, str) != isinstance(self.value, str):
            return False
        return bool(TESTS[self.test](found, self.value))

    def __str__(self) -> str:
        fact, test, value = self
        if isinstance(value, bool):
            if " " not in fact:
                return f"{fact} == {str(value).lower()}"
            return fact if value else f"not ({fact})"
        if "multiple" in test:
            return f"{fact} is {'a ' * (test == 'multiple of')}{test} {value}"
        if " - " in fact and value == 0:
            return fact.replace(" - ", f" {test} ")
        return f"{fact} {test} {value}"


Clause = tuple[Term, ...]
# True where any clause is. A clause of no terms is always true.
Condition = tuple[Clause, ...]
ALWAYS: Condition = ((),)


def holds(condition: Condition, facts: Facts) -> bool:
    return any(all(term.holds(facts) for term in clause) for clause in condition)


def spelt_out(condition: Condition) -> Condition:
    def plain(term: Term) -> Clause:
        tests = ("not a multiple of", ">") if term.test == TAIL else (term.test,)
        return tuple(term._replace(test=test) for test in tests)

    return tuple(tuple(each for term in clause for each in plain(term)) for clause in condition)


def phrases(condition: Condition, alone: bool) -> list[str]:
    """What must all be true: the terms that all clauses share, and then the alternatives."""
    shared = [term for term in condition[0] if all(term in clause for clause in condition)]
    rests = [[term for term in clause if term not in shared] for clause in condition]
    if not all(rests):
        return list(map(str, shared))
    either = " or ".join(_bracketed(map(str, rest)) for rest in rests)
    return [*map(str, shared), either if alone and not shared else f"({either})"]


def _bracketed(terms: Iterable[str]) -> str:
    text = " and ".join(terms)
    return f"({text})" if " and " in text else text
