"""The cost in bits of describing failures. Terms that kernels seldom branch on cost more."""

import math
from functools import cache, lru_cache

from tvcheck.diagnosis.terms import TAIL, Clause, Term
from tvcore.model.interpreter import STRUCTURAL

# A second test of one fact, as in "above 8 and not a multiple of 8", need not name it again.
FACT_NAME_COST = 3.0
# What each alternative after the first costs.
CLAUSE_COST = 6.0
# The penalty factor of most terms, and of one that only rules out tiny tensors.
_USUAL_PENALTY, HIGH_PENALTY = 2.5, 4.0
_CATEGORIES = ("type", "kind", "graph", "rule", "mode")


def terms_cost(terms: Clause, clauses: int) -> float:
    """Return the cost of stating these distinct terms, arranged in so many clauses."""
    repeats = len(terms) - len({term.fact for term in terms})
    return sum(map(term_cost, terms)) - FACT_NAME_COST * repeats + CLAUSE_COST * (clauses - 1)


@lru_cache(maxsize=2**16)
def residual_cost(failing: int, passing: int) -> float:
    """Return the bits needed to say how many of the cases failed, unless all did, and which."""
    ways = math.lgamma(failing + passing + 1) - math.lgamma(failing + 1) - math.lgamma(passing + 1)
    return ways / math.log(2) + (passing and 1 + math.log2(min(failing, passing) + 1))


@cache
def term_cost(term: Term) -> float:
    fact, test, value = term
    if (fact, test) == ("rule", "=="):  # A missing check is the commonest fault in validation.
        return 3.0
    if fact.startswith("has ") and fact[4:] not in STRUCTURAL:  # Any two graphs share some node.
        return 18.0
    if fact.endswith(" is given"):
        return 4.5
    if isinstance(value, str | bool):
        rare = any(word in fact for word in (" axis", " axes", " equals ", " feeds "))
        excluding = (test == "!=") * (5 if fact in ("graph", "rule") else 2)
        return 5.0 + excluding + 2 * rare + ("." in fact) / 2
    if " * " in fact and not _is_overflow(term):  # A product matters only if it overflows.
        return 30.0
    if fact.endswith(("rank", "bits")):
        return 6.5 + (test not in ("==", ">")) / 2 + (" " in fact)
    derived = ("(" in fact) + fact.endswith(("rows", "axes", "bytes")) + 2 * (" - " in fact)
    # Any two sizes are in some order, and kernels seldom ask which.
    derived += 2 * (" - " in fact and test not in ("==", "!="))
    if _is_overflow(term):
        return 6.0 + derived / 2 + (test == ">") / 4
    if "multiple" in test:
        oddness = 2.0 + 3 * (value > 16) + 2 * ("one" in test) + (test == TAIL)
        oddness += 5 * (math.log2(value) % 1 != 0) + 2 * (value > 64)
    elif "power" in test:
        oddness = 7.0
    elif value in (0, 1):
        oddness = (test in ("<=", ">=")) / 2
    else:
        is_round = value <= 4 or math.log2(value) % 1 == 0
        oddness = {">": 2, ">=": 2.5, "==": 3, "!=": 8}.get(test, 6) + 2 * (not is_round)
        # Large cases have milder data, and often pass for that alone.
        oddness += 10 * (test in ("<", "<=") and value >= 256)
    return 6.0 + ("." in fact) + derived + oddness


@cache
def penalty_factor(term: Term) -> float:
    """Return the factor on a term's cost that applies when the term may fit by chance.

    Something sets any two cases apart, though seldom a type or a size that fills a block. And
    where a fault needs rare values, more elements give it more chances, whatever its cause.
    """
    fact, test, value = term
    if isinstance(value, str | bool):
        return 1.0 if test == "==" and fact.endswith(_CATEGORIES) else _USUAL_PENALTY
    if term.is_size_guard:
        return HIGH_PENALTY
    is_block = test in (">", ">=") and value >= 32 and math.log2(value) % 1 == 0
    is_switch = (test, value) == ("!=", 0) and fact.isidentifier()
    return 1.0 if is_block or is_switch else _USUAL_PENALTY


def _is_overflow(term: Term) -> bool:
    return term.test in (">", ">=") and term.value in (2**8, 2**15, 2**16)
