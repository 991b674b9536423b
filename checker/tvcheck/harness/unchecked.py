"""The parts of a backend that a run leaves out, although a user might take them to be covered.

None of them shows that a kernel is wrong, so they fail nothing. They narrow the verdict's scope.
"""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from tvcheck.config import RunConfig
from tvcheck.functions.imports import missing_imports, unimported_modules
from tvcheck.functions.operators import built_in
from tvcheck.functions.triton import autotuned
from tvcheck.harness.adapter import Backend
from tvcheck.harness.fingerprint import Fingerprint, own_modules
from tvcheck.harness.uncompiled import moved_in, older_product
from tvcore.errors import listing
from tvcore.suite.reader import Suite
from tvcore.userfiles.spec_sources import shown_path

_QUOTED_WORD = re.compile(rb"""(["'])([a-z]\w{1,40})\1(\s*:\s*(?:\d|True|False))?""")
# The C runner's own files, which users copy.
_RUNNER = "tvrunner"
_MOST_NAMED = 4


def unchecked_parts(backend: Backend, files: Fingerprint, config: RunConfig) -> Iterator[str]:
    own, compiled = files.own_sources(backend.target), files.compiled(backend.target)
    own_account = getattr(backend.target, "unchecked_parts", None)
    yield from own_account() if own_account else ()
    yield from _optional_code(own)
    # The scope has any --op already.
    if not config.selection.ops:
        searched = [path for paths in compiled.values() for path in paths]
        # A decorator names its operator itself, and other words in such a file mean something else.
        yield from _operators_lacking(searched if own_account else searched + own, config.suite)
    for binary, sources in compiled.items():
        if found := older_product(binary, sources):
            source, product = map(shown_path, found)
            yield f"the last edit of {source}, if {shown_path(binary)} was made from {product}"
        elif moved := moved_in(binary, sources):
            yield f"{shown_path(moved)}, if it was put there after {shown_path(binary)} was built"


def _optional_code(sources: Collection[Path]) -> Iterator[str]:
    """What the user's modules would use on another machine, or have left out."""
    files = set(map(str, sources))
    modules = [each for each in own_modules() if each.__file__ in files]
    for name in sorted({name for module in modules for name in missing_imports(module)}):
        yield f"any code that needs {name}, which was not imported"
    for name in sorted({name for module in modules for name in unimported_modules(module)}):
        yield f"the kernels in {name}, which no file imports at its top"
    for name in sorted({name for module in modules for name in autotuned(module)}):
        yield f"{name} under all its configs, since autotune picks one for each case"


def _operators_lacking(sources: Collection[Path], suite: Suite) -> Iterator[str]:
    """The operators whose names stand in quotes in the user's sources, and not in the suite."""
    present = {part.op for part in suite.parts}
    # Attributes and operands are asked for by name too, and `pad` is one of each kind.
    explained = present.union(*(form.names for op in present for form in built_in(op)))
    code = b"".join(path.read_bytes() for path in sources if path.stem != _RUNNER)
    found = _QUOTED_WORD.findall(code)
    # A setting, as in {"tile": 16}, is no operator.
    words = {word.decode() for _, word, _ in found} - {w.decode() for _, w, value in found if value}
    if ops := sorted(filter(built_in, words - explained)):
        yield f"{listing(ops, _MOST_NAMED)}, which the backend's code names and the suite lacks"
