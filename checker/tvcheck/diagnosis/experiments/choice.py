"""Chooses the next experiments: those on which a condition and its rivals disagree.

A rival is any term that is true of all the failures so far. It weighs more, the cheaper it is.
"""

from collections.abc import Sequence

import numpy as np

from tvcheck.diagnosis.costs import term_cost
from tvcheck.diagnosis.experiments.evidence import Evidence
from tvcheck.diagnosis.experiments.generator import Candidate
from tvcheck.diagnosis.terms import Clause, Condition, Term, without
from tvcore.model.types import Array

# A rival's weight halves with so many bits of its cost, and falls by this factor with each test.
_BITS_A_HALVING, _TESTED = 3.0, 0.25
# How much more a rival weighs if it would explain a pass.
_SUSPECT = 30.0
# The weight of changing a variable, which is that of a cheap rival.
_VARIABLE = 0.25
# A case of this many elements is half as attractive as a tiny one.
_LARGE = 10_000
# How many cases break a term in a round: near a failure, for a type or a word, where a substitute
# holds, and far from those.
_NEAR_MISSES, _MOST_WORDS, _AGAINST_SUBSTITUTES, _FAR_MISSES = 2, 8, 3, 2
# Cases are compared by so many of the cheapest terms.
_COMPARED_TERMS = 400


def expected_failures(
    evidence: Evidence, condition: Condition, count: int, one_change: bool
) -> list[Candidate]:
    """Cases that meet the condition and break its rivals. One that passes shows a missing term."""
    table, failing, _ = evidence.sample
    chosen: list[Candidate] = []
    for clause in condition:
        met = table.where((clause,))
        alone = met & ~table.where(tuple(other for other in condition if other != clause))
        offered = evidence.select(evidence.untried & alone)
        offered = [c for c in offered if len(c.changed) <= 1 or not one_change]
        rivals = [mask for mask in table.supersets(failing & met) if met & ~mask]
        weights = _weights(evidence, rivals)
        silent = evidence.tried & ~evidence.failing & ~evidence.passing
        weights *= [_TESTED ** (silent & met & ~mask).bit_count() for mask in rivals]
        weights *= [_SUSPECT if evidence.passing & met & ~mask else 1 for mask in rivals]
        breaks = ~_matrix(evidence, rivals, offered)
        # However sure the run has made the condition, each variable is changed.
        names = list(dict.fromkeys(name for c in offered for name in c.changed))
        changes = np.array([[name in c.changed for c in offered] for name in names], bool)
        breaks = np.concatenate([breaks, changes.reshape(len(names), len(offered))])
        varied = {name for c in evidence.select(evidence.tried) for name in c.changed}
        weights = np.append(weights, [_VARIABLE * _TESTED ** (n in varied) for n in names])
        chosen += _covering(offered, breaks, weights, -(-count // len(condition))) or offered[:1]
    return chosen


def expected_passes(evidence: Evidence, condition: Condition) -> list[Candidate]:
    """Cases that break one term, and are otherwise like the failures. One that fails refutes it."""
    found = (
        c for clause in condition for t in clause for c in _near(evidence, condition, clause, t)
    )
    return list({candidate.number: candidate for candidate in found}.values())


def breaking_alone(evidence: Evidence, condition: Condition, clause: Clause, term: Term) -> int:
    """The cases that would meet the condition but for one term."""
    return evidence.table.where((without(clause, term),)) & ~evidence.table.where(condition)


def _near(evidence: Evidence, condition: Condition, clause: Clause, term: Term) -> list[Candidate]:
    table, failing, passing = evidence.sample
    broken = breaking_alone(evidence, condition, clause, term)
    if not (offered := evidence.select(evidence.untried & broken)):
        return []
    rivals = table.supersets(failing & table.where((clause,)))
    keeps, weights = _matrix(evidence, rivals, offered), _weights(evidence, rivals)
    likeness = weights @ keeps * _appeal(offered)

    # Each other type or word is worth a try. For a number, so is each variable that changes it.
    def way(candidate: Candidate) -> object:
        value = candidate.facts.get(term.fact)
        return value if isinstance(term.value, str) else (value, *candidate.changed[:1])

    seen = set(map(way, evidence.select(evidence.passing & broken)))
    nearest: dict[object, Candidate] = {}
    for index in np.argsort(-likeness, kind="stable"):
        nearest.setdefault(way(offered[index]), offered[index])
    most = _MOST_WORDS if isinstance(term.value, str) else _NEAR_MISSES
    chosen = [candidate for key, candidate in nearest.items() if key not in seen][:most]
    if not chosen:
        chosen = list(nearest.values())[:1]
    # A substitute would explain the same passes as the term does.
    explained = passing & broken
    weights *= [not explained & mask for mask in rivals]
    chosen += _covering(offered, keeps, weights, _AGAINST_SUBSTITUTES * bool(explained), 0)
    # The known ones may all pass for some other reason.
    known = evidence.passing & broken | evidence.mask_of(chosen)
    return chosen + farthest(evidence, offered, known, _FAR_MISSES)


def farthest(
    evidence: Evidence, offered: Sequence[Candidate], known: int, count: int
) -> list[Candidate]:
    """The cases least like the known ones, and least like each other."""
    masks = list(evidence.table.terms)[:_COMPARED_TERMS]
    own = _matrix(evidence, masks, offered)
    others = list(_matrix(evidence, masks, evidence.select(known)).T)
    chosen = []
    for _ in range(count if offered else 0):
        distances = np.min([(own != other[:, None]).sum(0) for other in others], axis=0)
        if distances[best := int((distances * _appeal(offered)).argmax())]:
            chosen.append(offered[best])
            others.append(own[:, best])
    return chosen


def _covering(
    offered: Sequence[Candidate], tests: Array, weights: Array, count: int, left: float = _TESTED
) -> list[Candidate]:
    """Choose greedily those that test the most weight. `tests` has a row for each rival."""
    chosen, appeal, rows = [], _appeal(offered), tests.astype(np.float32)
    for _ in range(min(count, len(offered))):
        scores = weights.astype(np.float32) @ rows * appeal
        if scores[best := int(scores.argmax())] <= 0:
            break
        chosen.append(offered[best])
        appeal[best], weights = 0, np.where(tests[:, best], weights * left, weights)
    return chosen


def _weights(evidence: Evidence, rivals: Sequence[int]) -> Array:
    costs = np.array([term_cost(evidence.table.terms[mask][0]) for mask in rivals])
    return np.asarray(np.exp2(-costs / _BITS_A_HALVING))


def _appeal(offered: Sequence[Candidate]) -> Array:
    return np.array([1 / (1 + candidate.elements / _LARGE) for candidate in offered])


def _matrix(evidence: Evidence, masks: Sequence[int], offered: Sequence[Candidate]) -> Array:
    """Whether each mask holds each candidate. Those must be in the order of their rows."""
    width = len(evidence.candidates) // 8 + 1

    def bits(sets: Sequence[int]) -> Array:
        data = b"".join((mask >> evidence.first_row).to_bytes(width, "little") for mask in sets)
        packed = np.frombuffer(data, np.uint8).reshape(-1, width)
        return np.unpackbits(packed, axis=1, bitorder="little").astype(bool)

    return bits(masks)[:, bits([evidence.mask_of(offered)])[0]]
