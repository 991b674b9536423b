"""The bits of evidence that a term must earn. Those that kernels seldom branch on cost more."""

import math
from functools import cache

from tvcheck.diagnosis.terms import TAIL, Clause, Term
from tvcore.model.interpreter import STRUCTURAL

# A second test of one fact, as in "above 8 and not a multiple of 8", need not name it again.
NAMING = 3.0
# The markup on most terms, and on one that only rules out tiny tensors.
_WARY, STEEP = 2.5, 4.0
_CHOICES = ("type", "kind", "graph", "rule", "mode")
_EXTENTS = (".", "kernel", "terms")
_COUNTS = (".size", ".rows", "long_axes", "prod(input.", "prod(output.")


def clause_price(clause: Clause) -> float:
    return sum(map(price, clause)) - NAMING * (len(clause) - len({each.fact for each in clause}))


@cache
def price(term: Term) -> float:
    fact, test, value = term
    if (fact, test) == ("rule", "=="):  # A missing check is the commonest fault in validation.
        return 3.0
    if fact.startswith("has ") and fact[4:] not in STRUCTURAL:  # Any two graphs share some node.
        return 18.0
    if isinstance(value, str | bool):
        rare = any(word in fact for word in (" axis", " axes", " equals ", " feeds "))
        excluding = (test == "!=") * (5 if fact in ("graph", "rule") else 2)
        return 5.0 + excluding + 2 * rare + ("." in fact) / 2
    if " * " in fact and not _is_overflow(term):  # A product matters only if it overflows.
        return 30.0
    if fact.endswith(("rank", "bits")):
        return 6.5 + (test not in ("==", ">")) / 2 + (" " in fact)
    derived = ("(" in fact) + fact.endswith(("rows", "axes", "bytes")) + 2 * (" - " in fact)
    if _is_overflow(term):
        return 6.0 + derived / 2 + (test == ">") / 4
    if "multiple" in test:
        oddness = 2.0 + 3 * (value > 16) + 2 * ("one" in test) + (test == TAIL)
    elif value in (0, 1):
        oddness = (test in ("<=", ">=")) / 2
    else:
        is_round = value <= 4 or math.log2(value) % 1 == 0
        oddness = {">": 2, ">=": 2.5, "==": 3, "!=": 8}.get(test, 6) + 2 * (not is_round)
        # Large cases have milder data, and often pass for that alone.
        oddness += 10 * (test in ("<", "<=") and value >= 256)
    return 6.0 + ("." in fact) + derived + oddness


@cache
def markup(term: Term) -> float:
    """What its price is multiplied by where chance is at work.

    Something sets any two cases apart, though seldom a type or a size that fills a block. And
    where a fault needs rare values, more elements give it more chances, whatever its cause.
    """
    fact, test, value = term
    if isinstance(value, str | bool):
        return 1.0 if test == "==" and fact.endswith(_CHOICES) else _WARY
    if is_count(term):
        return STEEP
    is_block = test in (">", ">=") and value >= 32 and math.log2(value) % 1 == 0
    is_switch = (test, value) == ("!=", 0) and fact.isidentifier()
    return 1.0 if is_block or is_switch else _WARY


def is_count(term: Term) -> bool:
    """Whether it says only that a tensor is not tiny."""
    fact, test, value = term
    if test not in (">", ">=", "!=") or isinstance(value, str) or " - " in fact:
        return False
    if fact.endswith("rank"):
        return value <= 1
    return value <= 32 and any(word in fact for word in _COUNTS)


def is_guard(term: Term) -> bool:
    """Whether it says only that an extent is above 1."""
    is_extent = term.fact.isupper() or any(word in term.fact for word in _EXTENTS)
    return is_extent and " - " not in term.fact and term[1:] in ((">", 1), ("!=", 1))


def is_fringe(term: Term) -> bool:
    """Whether it rules out only the largest values, or an extent of 1 outside the inner loop."""
    is_bound = term.test in ("<", "<=") and term.value != 0 and not term.fact.endswith("bits")
    return is_bound or (is_guard(term) and not term.fact.endswith(("[-1]", "[axis]", "terms")))


def _is_overflow(term: Term) -> bool:
    return term.test in (">", ">=") and term.value in (2**8, 2**15, 2**16)
