"""Says what a search tried."""

from collections import Counter
from collections.abc import Iterator

from tvcore.errors import count
from tvgen.explore.rounds import Tally

_POWERS_A_BAND = 4


def tried(tally: Tally, seconds: float) -> Iterator[str]:
    ran, declined, bands = Counter[str](), Counter[str](), Counter[int]()
    for counts, kinds in ((ran, tally.ran), (declined, tally.unsupported)):
        for (name, _), number in kinds.items():
            counts[name] += number
    for power, number in tally.sizes.items():
        bands[power // _POWERS_A_BAND * _POWERS_A_BAND + _POWERS_A_BAND] += number
    failed = Counter(find.op for find in tally.finds)
    cases, specs = count(ran.total(), "case"), count(len(ran), "spec")
    yield f"ran          {cases} of {specs} in {seconds:.0f} s, from {count(tally.drawn, 'draw')}"
    if ran:
        yield f"by spec      {_listed(ran)}"
        yield "by elements  " + ", ".join(f"{bands[p]:,} below 2^{p}" for p in sorted(bands))
    if declined:
        never = sorted(declined.keys() - ran.keys())
        yield f"unsupported  {count(declined.total(), 'case')}" + (
            f", and all that were tried of {', '.join(never)}" if never else ""
        )
    if tally.excused:
        yield f"excused      {count(tally.excused, 'case')} with a known failure or a difference"
    if failed:
        yield f"failed       {_listed(failed)}"


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {number:,}" for name, number in sorted(counts.items()))
