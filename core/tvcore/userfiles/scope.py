"""Where an expression finds its names."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tvcore.userfiles.document import Place


class Variable(NamedTuple):
    """A name whose value is worked out when it is first used.

    `element` gives one element of a list without asking for the others, so that the planner
    can tell that `pad[0] > 0` depends on one choice and not on four.
    """

    place: Place
    compute: Callable[["Scope"], Any]
    element: Callable[["Scope", int], Any] | None = None


class Scope:
    """Known `values`, then `variables`, then the names of the `outer` scope."""

    def __init__(
        self,
        values: Mapping[str, Any],
        variables: Mapping[str, Variable] | None = None,
        outer: "Scope | None" = None,
    ) -> None:
        self._values = dict(values)
        self._variables = variables or {}
        self._outer = outer
        self._open: list[str] = []
        # What a function that draws random values starts from, if such values are allowed here.
        self.seed: str | None = None
        # If there are any, such values repeat after so many.
        self.periods: tuple[int, ...] = ()

    def __getitem__(self, name: str) -> Any:
        if name in self._values:
            return self._values[name]
        if name not in self._variables:
            if self._outer is None:
                raise ValueError(f'"{name}" has no value here')
            return self._outer[name]
        variable = self._variables[name]
        if name in self._open:
            variable.place.fail(f'"{name}" depends on itself; define it from other names')
        self._open.append(name)
        try:
            value = self._values[name] = variable.compute(self)
        finally:
            self._open.pop()
        return value

    def element(self, name: str, index: int) -> Any:
        if name not in self._values:
            variable = self._variables.get(name)
            if variable is None and self._outer:
                return self._outer.element(name, index)
            if variable and variable.element:
                return variable.element(self, index)
        return self[name][index]

    def set(self, name: str, value: Any) -> None:
        self._values[name] = value

    def within(self, **values: Any) -> "Scope":
        return Scope(values, outer=self)

    @property
    def outermost(self) -> "Scope":
        return self._outer.outermost if self._outer else self
