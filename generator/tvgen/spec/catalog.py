"""The specs of one build, and the built-in ones behind them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tvcore.errors import UserError, unknown
from tvcore.model.interpreter import STRUCTURAL
from tvcore.userfiles.finds import default_specs
from tvcore.userfiles.spec_sources import FOUND
from tvgen.spec.files import built_in_candidates, find_specs
from tvgen.spec.loader import load_spec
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

    def select(self, ops: Sequence[str]) -> list[Spec]:
        """The specs for `ops`, in a fixed order. A structural operator stands for its graphs."""
        specs = sorted(map(load_spec, self.paths), key=lambda s: (s.op, s.name, s.place.path.name))
        known = {name for spec in specs for name in _selectors(spec)}
        for op in ops:
            if op not in known:
                raise UserError(f"--op: {unknown('operator', op, known)}")
        return [spec for spec in specs if not ops or _selectors(spec) & set(ops)]

    def definitions(self, op: str) -> list[OperatorSpec]:
        """The specs that define `op`, for a graph that uses it."""
        return [
            spec
            for spec in map(load_spec, (*self.paths, *built_in_candidates(op)))
            if isinstance(spec, OperatorSpec) and spec.op == op
        ]


def _selectors(spec: Spec) -> set[str]:
    return {spec.op, *STRUCTURAL.intersection(spec.step_ops if isinstance(spec, GraphSpec) else ())}
