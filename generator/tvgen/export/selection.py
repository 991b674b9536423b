"""Which cases to export: those that tvcheck selects with the same options."""

from collections.abc import Iterator
from dataclasses import dataclass

from tvcore.case import GRAPH, Case
from tvcore.errors import UserError, unknown
from tvcore.flow import STRUCTURAL
from tvcore.profiles import selects
from tvcore.suite import Part, Suite


@dataclass(frozen=True)
class Selection:
    suite: Suite
    places: dict[Part, list[int]]

    def __len__(self) -> int:
        return sum(map(len, self.places.values()))

    def __iter__(self) -> Iterator[Case]:
        for part in sorted(self.places, key=lambda part: part.op):
            yield from map(self.suite.read(part).case, self.places[part])


def select(suite: Suite, ops: tuple[str, ...], text: str, profiles: tuple[str, ...]) -> Selection:
    known = {part.op for part in suite.parts}
    structural = STRUCTURAL.intersection(ops)
    for op in ops:
        if op not in known and op not in structural:
            raise UserError(f"{suite.folder}: {unknown('operator', op, known)}")
    wanted = {*ops, *([GRAPH] if structural else [])} or known
    parts = [part for part in suite.parts if part.op in wanted]
    suite.verify(parts)

    found = []
    for part in parts:
        for index, record in enumerate(map(suite.read(part).record, range(part.cases))):
            asked = not ops or part.op in ops or structural.intersection(record["ops"])
            if asked and selects(profiles, record["profile"]) and text in record["id"]:
                found.append((part, index, record["id"]))
    if not found:
        raise UserError(
            f"{suite.folder}: no case matches --op, -k and --profile; see the ids with: tvgen list"
        )
    places: dict[Part, list[int]] = {}
    for part, index, _ in [each for each in found if text and each[2] == text] or found:
        places.setdefault(part, []).append(index)
    return Selection(suite, places)
