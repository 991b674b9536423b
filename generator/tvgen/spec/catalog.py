"""The specs of one build, and the built-in ones behind them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tvcore.errors import UserError, unknown
from tvcore.model.interpreter import STRUCTURAL
from tvcore.userfiles.finds import default_specs
from tvcore.userfiles.spec_sources import FOUND
from tvgen.spec.files import built_in_candidates, find_specs, is_built_in
from tvgen.spec.loader import load_spec, top_level_keys
from tvgen.spec.model import GraphSpec, OperatorSpec, Spec


@dataclass(frozen=True)
class Catalog:
    paths: tuple[Path, ...]
    # The folders in which specs were sought.
    folders: tuple[Path, ...] = ()

    @staticmethod
    def open(paths: Sequence[Path]) -> "Catalog":
        sought = paths or default_specs()
        folders = [path for path in sought if path.is_dir()] + [FOUND] * (not paths)
        return Catalog(tuple(find_specs(sought)), tuple(dict.fromkeys(folders)))

    def select(self, ops: Sequence[str], among: Collection[str] = ()) -> list[Spec]:
        """The specs for `ops`, in a fixed order. A structural operator stands for its graphs.

        With `among`, those of other operators may be left out, but no graph is.
        """
        specs = sorted(
            _load(self.paths, ops or among), key=lambda s: (s.op, s.name, s.place.path.name)
        )
        known = self.ops().union(*map(_selectors, specs))
        for op in ops:
            if op not in known:
                raise UserError(f"--op: {unknown('operator', op, known)}")
        return [spec for spec in specs if not ops or _selectors(spec) & set(ops)]

    def ops(self) -> set[str]:
        return {_built_in_op(path) or load_spec(path).op for path in self.paths}

    def own_specs(self) -> list[Spec]:
        return [load_spec(path) for path in self.paths if not is_built_in(path)]

    def definitions(self, op: str) -> list[OperatorSpec]:
        """The specs that define `op`, for a graph that uses it."""
        specs = _load((*self.paths, *built_in_candidates(op)), [op])
        return [spec for spec in specs if isinstance(spec, OperatorSpec) and spec.op == op]


def _load(paths: Iterable[Path], ops: Collection[str]) -> Iterator[Spec]:
    """Load the specs, less the built-in ones of other operators, which would take most of the time.

    The user's are all loaded, so that a mistake in one always shows.
    """
    return (load_spec(path) for path in paths if not ops or _built_in_op(path) in (None, *ops))


@cache
def _built_in_op(path: Path) -> str | None:
    op = top_level_keys(path).get("op") if is_built_in(path) else None
    return op.text() if op else None


def _selectors(spec: Spec) -> set[str]:
    return {spec.op, *STRUCTURAL.intersection(spec.step_ops if isinstance(spec, GraphSpec) else ())}
