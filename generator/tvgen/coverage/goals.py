"""Things that a suite should show, and which of them it does."""

from collections.abc import Iterator


class Goals:
    """Grouped by subject, such as `input1, axis -1`. A goal exists once it has been asked about."""

    def __init__(self) -> None:
        self._met: dict[str, dict[str, bool]] = {}

    def note(self, subject: str, goal: str, met: object) -> None:
        goals = self._met.setdefault(subject, {})
        goals[goal] = goals.get(goal, False) or bool(met)

    @property
    def total(self) -> int:
        return sum(map(len, self._met.values()))

    @property
    def met(self) -> int:
        return sum(sum(goals.values()) for goals in self._met.values())

    def gaps(self) -> Iterator[tuple[str, list[str]]]:
        for subject, goals in sorted(self._met.items()):
            if missing := [goal for goal, met in goals.items() if not met]:
                yield subject, missing
