"""Tries hypotheses on a group's wrong calls, and picks the one to state, if any."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from tvcheck.diagnosis.instead.families import families
from tvcheck.diagnosis.instead.fits import fits
from tvcheck.diagnosis.instead.hypothesis import Hypothesis, reproduces, steps_of, supposing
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
_MOST_RIVALS, _MOST_FITTED, _MOST_COMPARED = 24, 6, 6
# The work that one group may take, in elements computed. A call costs as much as so many.
_MOST_WORK, _LARGE_WORK, _CALL_WORK = 40_000_000, 100_000, 10_000


@dataclass(frozen=True)
class Finding:
    """A hypothesis that has reproduced every wrong call examined. It is a `Claim`."""

    hypothesis: Hypothesis
    # Whether it also gave the elements that the kernel got right.
    is_whole: bool
    # The wrong calls that it was tried on, and their wrong elements.
    calls: int
    elements: int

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
    found = _survivors([*fits(calls[0]), *mistakes], calls)
    if best([each for each in found if not each.discount], calls):
        return found
    return found + _survivors(families(calls[0]), calls)


def _survivors(hypotheses: Iterable[Hypothesis], calls: list[Observation]) -> list[Hypothesis]:
    spent, found = 0, []
    for hypothesis in hypotheses:
        for seen in _affordable(hypothesis, calls):
            spent += work(seen) * hypothesis.evaluations
            if not reproduces(hypothesis.predict(seen), seen):
                break
        else:
            found.append(hypothesis)
        if spent > _MOST_WORK:
            break
    return found


def _affordable(hypothesis: Hypothesis, calls: Sequence[Observation]) -> list[Observation]:
    """Return the wrong calls to try it on. One that is slow to compute gets only the first."""
    wrong = [seen for seen in calls if seen.is_wrong]
    if hypothesis.evaluations == 1:
        return wrong
    wrong.sort(key=lambda seen: work(seen) > _LARGE_WORK)
    spent = accumulate(work(seen) * hypothesis.evaluations for seen in wrong)
    return wrong[: sum(total <= _MOST_WORK for total in spent)]


def best(hypotheses: Sequence[Hypothesis], calls: Sequence[Observation]) -> Finding | None:
    """Choose what to state, if any hypothesis reproduces all the calls and chance is ruled out."""
    mistakes = [each for each in hypotheses if not each.discount][:_MOST_RIVALS]
    fitted = sorted((each for each in hypotheses if each.discount), key=lambda each: each.cost)
    # Fitted hypotheses are slow to weigh, and all fit about as well, so the first will do.
    for kind in (mistakes, *zip(fitted[:_MOST_FITTED])):
        scored = [score for each in kind if (score := _score(each, calls))]
        if scored := [each for each in scored if each.finding.is_whole] or scored:
            most = max(each.value_bits for each in scored)
            good = [each.finding for each in scored if each.value_bits >= _AS_GOOD * most]
            good.sort(key=lambda finding: finding.hypothesis.cost)
            if not _is_ambiguous([finding.hypothesis for finding in good], calls):
                return good[0]
    return None


@lru_cache(maxsize=256)
def work(seen: Observation) -> int:
    """Estimate the cost of computing a call, in elements. Products cost less than other steps."""
    sizes = [array.size for array in seen.inputs]
    output = seen.actual[0]
    terms = sizes[1] // output.shape[-1] if len(sizes) > 1 and output.ndim > 1 else 0
    taps = int(np.prod(seen.node.attrs.get("kernel", 0)))
    return _CALL_WORK * (1 + len(sizes) // 8) + sum(sizes) + output.size * (1 + (terms + taps) // 8)


def forget() -> None:
    """Let go of the calls examined so far."""
    for cached in (work, outputs, steps_of):
        cached.cache_clear()


def _promise(seen: Observation) -> float:
    """Sort key for the call that turns down the most hypotheses for the least work."""
    found = np.concatenate([output.found[output.wrong[:64]] for output in outputs(seen)])
    return work(seen) * (1 + 2 / (len(np.unique(found[np.isfinite(found)])) + 0.5))


def _score(hypothesis: Hypothesis, calls: Sequence[Observation]) -> _Scored | None:
    """Weigh the evidence for a hypothesis. None if it fails on a call, or could be chance."""
    is_whole, bits, place_bits = True, [], 0.0
    counted: set[bytes] = set()
    if not (wrong := _affordable(hypothesis, calls)):
        return None
    for seen in wrong:
        if (predicted := hypothesis.predict(seen)) is None or not reproduces(predicted, seen):
            return None
        for output, values in zip(outputs(seen), predicted, strict=True):
            is_whole = is_whole and output.agrees_elsewhere(values)
            # Data sets may share their results, and the same match proves nothing twice.
            if (found := output.found[output.wrong].tobytes()) in counted:
                own = np.zeros(0)
            else:
                own = output.value_bits(values)
            counted.add(found)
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
    if total < _SURE_BITS or (not is_exact and each.sum() < _SHARP_BITS * each.size):
        return None
    elements = sum(output.wrong.size for seen in wrong for output in outputs(seen))
    return _Scored(Finding(hypothesis, is_whole, len(wrong), elements), float(each.sum()))


def _is_ambiguous(rivals: Sequence[Hypothesis], calls: Sequence[Observation]) -> bool:
    """Whether rivals that pick different places fit alike only because the data is so even.

    A maximum, for one, is the same over many parts of a row. Other data tells such rivals apart,
    and does not part those that say one thing in two ways.
    """
    first, *others = rivals
    others = [each for each in others if each.is_by_place][:_MOST_COMPARED]
    if not first.is_by_place or not others:
        return False
    for seen in _affordable(first, calls)[:_MOST_COMPARED]:
        x, wrong = seen.inputs[0], outputs(seen)[0].wrong
        noise = np.random.default_rng(0).random(x.size) * (100 if x.dtype.kind in "iu" else 1)
        for values in (noise, np.sort(noise)) if x.dtype != np.bool_ else ():
            inputs = values.astype(x.dtype).reshape(x.shape), *seen.inputs[1:]
            other = supposing(seen, inputs)
            results = [each.predict(other) for each in (first, *others)]
            found = [result[0].ravel()[wrong].astype(float) for result in results if result]
            room = np.abs(found[0]).max(initial=0) * 2.0**-16 if found else 0
            if any((np.abs(each - found[0]) > room).any() for each in found):
                return True
    return False


def _passes(hypothesis: Hypothesis, seen: Observation) -> bool:
    if (predicted := hypothesis.predict(seen)) is None:
        return False
    pairs = zip(outputs(seen), predicted, strict=True)
    return all(output.agrees_elsewhere(values) for output, values in pairs)
