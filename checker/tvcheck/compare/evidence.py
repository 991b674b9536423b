"""Boils a wrong tensor down to a few signs, in the worker that holds the arrays."""

from collections.abc import Callable

import numpy as np

from tvcheck.compare import wrong_values
from tvcheck.compare.judge import Judge
from tvcheck.compare.picture import picture_of
from tvcheck.compare.wrong_inputs import inputs_at, picks_an_equal
from tvcheck.compare.wrong_places import places, stored_places
from tvcheck.layouts.packing import Packing
from tvcheck.results.outcome import Evidence
from tvcore import Node
from tvcore.model.case import Case, DataSet
from tvcore.model.types import Array

# Makes the failed call again, and returns the tensor's bytes if it can. Given True, it starts
# the outputs as zeros, and puts another poison around the inputs.
Again = Callable[[bool], bytes | None]


@np.errstate(all="ignore")
def gather(
    judge: Judge,
    contents: bytes,
    kind: int,
    case: Case,
    data: DataSet,
    again: Again | None,
    pictured: bool,
    packing: Packing | None = None,
) -> Evidence:
    """The tensor began as this `kind` of poison, and ended as `contents`."""
    expected, actual = judge.expected, judge.array(contents)
    wrong = np.asarray(~expected.accepts(actual))
    outputs = (output for other in case.data if other is not data for output in other.outputs)
    others = [output for output in outputs if output.name == expected.name]
    how = wrong_values.values(expected, actual, wrong, others)
    if again and (sign := _probe(judge, contents, kind, wrong, again)):
        # The values are then those of the poison, and say nothing of the arithmetic.
        how = {words: how[words] for words in how.keys() & {wrong_values.STALE}} | {sign: 8.0}
    where = stored_places(wrong, packing) if packing else places(wrong)
    if isinstance(case.subject, Node) and how.keys().isdisjoint(wrong_values.NOT_COMPUTED):
        where |= inputs_at(case.subject, data.inputs, wrong)
        if expected.type != "bool":
            where |= wrong_values.directions(expected, actual, wrong)
        if picks_an_equal(case.subject, data.inputs, expected.value, actual):
            how[wrong_values.TIE] = wrong_values.weight(wrong)
    bits = wrong_values.bits_right(expected, actual, wrong) if wrong_values.IMPRECISE in how else 0
    picture = picture_of(case.op, expected, actual, wrong, packing) if pictured else None
    return Evidence(where, how, bits, picture)


def _probe(judge: Judge, contents: bytes, kind: int, wrong: Array, again: Again) -> str | None:
    """One call cannot tell an unwritten element from a computed NaN, or from a sum onto NaN."""
    same, afresh = again(False), again(True)
    if same is None or afresh is None:
        return None
    if same != contents:
        return wrong_values.UNSTEADY
    if afresh == contents:
        return None
    found, before = (judge.array(each)[wrong].tobytes() for each in (contents, judge.poison(kind)))
    if found == before and not any(judge.array(afresh)[wrong].tobytes()):
        return wrong_values.UNWRITTEN
    return wrong_values.LEAKY
