"""Tries hypotheses on a group's wrong calls, and picks the one to state, if any."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tvcheck.diagnosis.instead.fits import fits
from tvcheck.diagnosis.instead.hypothesis import Hypothesis, reproduces
from tvcheck.diagnosis.instead.matching import outputs
from tvcheck.diagnosis.instead.mistakes import possible_mistakes
from tvcheck.diagnosis.instead.mistakes.parameters import Choices
from tvcheck.harness.observation import Observation

# Some thousand hypotheses are tried, so one in a thousand groups could get a false one by chance
# at 20 bits. Elements are less independent than that supposes.
_SURE_BITS = 24
# What it proves to foretell that a case passes on another data set.
_PASS_BITS = 1
# What each element must prove on average, unless the hypothesis explains the right ones too.
_SHARP_BITS = 2
# A hypothesis that fits worse than the best by this share is not preferred for being simpler.
_AS_GOOD = 0.9
_MOST_RIVALS = 24
# The work that one group may take, in elements computed. A call costs as much as so many.
_MOST_WORK, _CALL_WORK = 40_000_000, 10_000


@dataclass(frozen=True)
class Finding:
    """A hypothesis that has reproduced every wrong call examined. It is a `Claim`."""

    hypothesis: Hypothesis
    # Whether it also gave the elements that the kernel got right.
    is_whole: bool

    @property
    def text(self) -> str:
        return "in the wrong elements, " * (not self.is_whole) + self.hypothesis.words

    def holds(self, seen: Observation) -> bool | None:
        with np.errstate(all="ignore"):
            predicted = self.hypothesis.predict(seen)
            return None if predicted is None else reproduces(predicted, seen)


class _Scored(NamedTuple):
    finding: Finding
    value_bits: float


def fitting(calls: Sequence[Observation], choices: Choices) -> list[Hypothesis]:
    """Return the hypotheses that reproduce every wrong call among these."""
    calls = sorted((seen for seen in calls if seen.is_wrong), key=_promise)
    mistakes = sorted(possible_mistakes(calls[0], choices), key=lambda each: each.cost)
    costs, spent, found = list(map(work, calls)), 0, []
    for hypothesis in [*fits(calls[0]), *mistakes]:
        for seen, cost in zip(calls, costs, strict=True):
            spent += cost
            if not reproduces(hypothesis.predict(seen), seen):
                break
        else:
            found.append(hypothesis)
        if spent > _MOST_WORK:
            break
    return found


def best(hypotheses: Sequence[Hypothesis], calls: Sequence[Observation]) -> Finding | None:
    """Choose what to state, if any hypothesis reproduces all the calls and chance is ruled out."""
    mistakes = [each for each in hypotheses if not each.discount][:_MOST_RIVALS]
    for kind in (mistakes, [each for each in hypotheses if each.discount]):
        scored = [score for each in kind if (score := _score(each, calls))]
        if scored := [each for each in scored if each.finding.is_whole] or scored:
            most = max(each.value_bits for each in scored)
            good = [each.finding for each in scored if each.value_bits >= _AS_GOOD * most]
            return min(good, key=lambda finding: finding.hypothesis.cost)
    return None


def work(seen: Observation) -> int:
    """Estimate the cost of computing a call, in elements. Products cost less than other steps."""
    sizes = [array.size for array in seen.inputs]
    output = seen.actual[0]
    terms = sizes[1] // output.shape[-1] if len(sizes) > 1 and output.ndim > 1 else 0
    taps = int(np.prod(seen.node.attrs.get("kernel", 0)))
    return _CALL_WORK + sum(sizes) + output.size * (1 + (terms + taps) // 8)


def _promise(seen: Observation) -> float:
    """Sort key for the call that turns down the most hypotheses for the least work."""
    found = np.concatenate([output.found[output.wrong[:64]] for output in outputs(seen)])
    return work(seen) * (1 + 2 / (np.unique(found[np.isfinite(found)]).size + 0.5))


def _score(hypothesis: Hypothesis, calls: Sequence[Observation]) -> _Scored | None:
    """Weigh the evidence for a hypothesis. None if it fails on a call, or could be chance."""
    is_whole, bits, place_bits = True, [], 0.0
    for seen in (seen for seen in calls if seen.is_wrong):
        if (predicted := hypothesis.predict(seen)) is None or not reproduces(predicted, seen):
            return None
        for output, values in zip(outputs(seen), predicted, strict=True):
            is_whole = is_whole and output.agrees_elsewhere(values)
            own = output.value_bits(values)
            bits.append(hypothesis.discount(seen, own) if hypothesis.discount else own)
            if output.wrong.size and (values != values.flat[0]).any():
                place_bits += output.place_bits
    each = np.concatenate(bits)
    is_exact = is_whole and not hypothesis.discount
    total = each.sum()
    if total < _SURE_BITS and is_exact and not hypothesis.is_by_place:
        # Values such as NaN or true prove nothing, so it must foretell where they are and are not.
        right = [seen for seen in calls if not seen.is_wrong]
        if all(_passes(hypothesis, seen) for seen in right):
            total += place_bits + _PASS_BITS * len(right)
    if total < _SURE_BITS or (not is_exact and each.mean() < _SHARP_BITS):
        return None
    return _Scored(Finding(hypothesis, is_whole), float(each.sum()))


def _passes(hypothesis: Hypothesis, seen: Observation) -> bool:
    if (predicted := hypothesis.predict(seen)) is None:
        return False
    pairs = zip(outputs(seen), predicted, strict=True)
    return all(output.agrees_elsewhere(values) for output, values in pairs)
