"""Works out a function of some choices once for each combination of those that it reads."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tvcore.userfiles.scope import Scope, Variable
from tvgen.spec.space import Unchosen

_UNKNOWN = object()


class _Fork(NamedTuple):
    """The factor that is read next, and for each of its levels a further fork or the result."""

    factor: str
    branches: dict[object, Any]


class _Reading(Scope):
    """Notes the levels that are taken from a row, in the order of their first use."""

    def __init__(
        self, row: Mapping[str, Any], fixed: Mapping[str, Any], variables: Mapping[str, Variable]
    ) -> None:
        super().__init__(fixed, variables)
        self._row = row
        self.read: list[str] = []

    def __getitem__(self, name: str) -> Any:
        if name in self._row and name not in self._values:
            self.read.append(name)
            self._values[name] = self._row[name]
        return super().__getitem__(name)


class Remembered:
    """A factor's levels depend on few of a row's choices, so most rows find them here."""

    def __init__(
        self,
        function: Callable[[Scope], Any],
        fixed: Mapping[str, Any],
        variables: Mapping[str, Variable],
    ) -> None:
        self._function, self._fixed, self._variables = function, fixed, variables
        self._root: dict[object, Any] = {}

    def __call__(self, row: Mapping[str, Any]) -> Any:
        """Raises `Unchosen` for the first factor that it needs and the row lacks."""
        found = self._root.get(None, _UNKNOWN)
        while type(found) is _Fork:
            factor, branches = found
            if factor not in row:
                raise Unchosen(factor)
            found = branches.get(_key(row[factor]), _UNKNOWN)
        return self._learn(row) if found is _UNKNOWN else found

    def _learn(self, row: Mapping[str, Any]) -> Any:
        scope = _Reading(row, self._fixed, self._variables)
        result = self._function(scope)
        branches, key = self._root, _key(None)
        for factor in scope.read:
            branches = branches.setdefault(key, _Fork(factor, {})).branches
            key = _key(row[factor])
        branches[key] = result
        return result


def _key(level: Any) -> object:
    """To a dict, 1, 1.0 and true are one key."""
    return level if type(level) is int or level is None else repr(level)
