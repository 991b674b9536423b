"""Which data sets show a fault, and which passes prove nothing for lack of them."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tvcheck.diagnosis.fact_table import FactTable
from tvcheck.results.outcome import Outcome

# A failure, and the names of its case's data sets.
CaseFailure = tuple[Outcome, Sequence[str]]

# A condition names data sets only if at most this share of its cases fail on their first one.
_MOST_AT_ONCE = 0.1


def data_names(outcome: Outcome) -> list[str]:
    """The data sets on which a result failed without an excuse. Threads name several at once."""
    failures = (failure for failure in outcome.failures if failure.is_unexpected)
    return [name for failure in failures for name in failure.data.split(", ") if name]


def telling_data(failures: Iterable[CaseFailure]) -> tuple[str, ...]:
    """The data sets that fail in most of the failing cases that have them, the surest first."""
    failed, held = Counter[str](), Counter[str]()
    for outcome, names in failures:
        failed.update(dict.fromkeys(data_names(outcome), 1))
        held.update(names)
    telling = (name for name in failed if 2 * failed[name] > held[name])
    return tuple(sorted(telling, key=lambda name: -failed[name] / (held[name] + 1)))


def needed_data(failures: Sequence[CaseFailure]) -> tuple[str, ...]:
    """All the data sets that fail, the commonest first. Nothing if a case's first one will do."""
    firsts = {name for _, names in failures for name in names[:1]}
    found = [[name for name in data_names(outcome) if name in own] for outcome, own in failures]
    at_once = sum(not firsts.isdisjoint(names) for names in found)
    if at_once > _MOST_AT_ONCE * len(found) or any(firsts.issuperset(names) for names in found):
        return ()
    failed = Counter(name for names in found for name in names if name not in firsts)
    return tuple(name for name, _ in failed.most_common())


def lacking_by_chance(table: FactTable, having: int) -> int:
    """Return the cases that lack some data sets, though they are of a sort that can have them.

    A large case gets fewer data sets, and others take turns, so such a pass proves nothing. But
    integers never get a NaN, and their passes do show that a fault needs floats.
    """
    lacking = table.all & ~having
    for mask in table.supersets(having) if having and lacking else ():
        if isinstance(table.terms[mask][0].value, str | bool):
            lacking &= mask
    return lacking if having else 0
