"""Finds the specs that a suite was built from.

A suite may come from anywhere, so a `ref` that only its record of sources names is never run.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tvcore.errors import UserError
from tvcore.model.case import GRAPH
from tvcore.suite.reader import Suite
from tvcore.userfiles.spec_sources import own_specs
from tvgen.build.origins import spec_digest
from tvgen.spec.catalog import Catalog
from tvgen.spec.files import built_in_candidates, find_specs
from tvgen.spec.loader import load_spec, top_level_keys
from tvgen.spec.model import GraphSpec, Spec

MISSING = "its spec was not found; name it with --specs"
CHANGED = "its spec has changed since the suite was built"
HAS_REF = "its spec has a ref, which runs only if you name the spec with --specs"


class SuiteSpecs:
    """`named` are the user's own files and folders. With `is_trusted`, so are the suite's."""

    def __init__(self, suite: Suite, named: Sequence[Path], is_trusted: bool) -> None:
        self._built = set(suite.specs)
        self._names = {name for name, _ in self._built}
        self._named = [path.resolve() for path in find_specs(named)]
        self._recorded: list[Path] = []
        for path in own_specs(suite, self._names)[0]:
            with suppress(UserError, OSError):
                self._recorded += filter(Path.is_file, find_specs([Path(path)]))
        self._is_trusted = is_trusted

    def of(self, op: str, name: str) -> list[Spec]:
        """The named or unchanged specs of an operator or a graph. Those in full come first."""
        found, refusal = [], MISSING
        for path, may_load in self._defining(GRAPH if op == GRAPH else "op", name):
            if path.stem not in self._names:
                continue
            if not may_load:
                refusal = HAS_REF
                continue
            refusal = CHANGED
            with suppress(UserError):
                spec = load_spec(path)
                if path in self._named or (path.stem, spec_digest(spec)) in self._built:
                    found.append(spec)
        if not found:
            raise UserError(refusal)
        return sorted(found, key=lambda spec: spec.only_cases)

    def catalog(self, spec: Spec) -> Catalog:
        """The specs of the operators in a graph."""
        ops = dict.fromkeys(spec.step_ops if isinstance(spec, GraphSpec) else ())
        found = [pair for op in ops for pair in self._defining("op", op)]
        if not all(may_load for _, may_load in found):
            raise UserError(HAS_REF)
        return Catalog(tuple(path for path, _ in found))

    def _defining(self, key: str, name: str) -> Iterator[tuple[Path, bool]]:
        """Yield each file whose `key` is `name`, and whether it may be loaded. Run nothing."""
        paths = (*self._named, *self._recorded, *built_in_candidates(name))
        for path in dict.fromkeys(path.resolve() for path in paths):
            with suppress(UserError, OSError):
                keys = top_level_keys(path)
                if key in keys and keys[key].value == name:
                    yield path, "ref" not in keys or self._is_trusted or path in self._named
