"""The parts of a backend that a run leaves out, although a user might take them to be covered.

None of them shows that a kernel is wrong, so they fail nothing. They narrow the verdict's scope.
"""

import re
from collections.abc import Iterator

from tvcheck.config import RunConfig
from tvcheck.functions.operators import built_in
from tvcheck.harness.adapter import Backend
from tvcheck.harness.fingerprint import Fingerprint
from tvcheck.harness.uncompiled import older_product
from tvcore.userfiles.spec_sources import shown_path

_QUOTED_WORD = re.compile(rb"""(["'])([a-z]\w{1,40})\1""")
# The C runner's own files, which users copy.
_RUNNER = "tvrunner"
_MOST_NAMED = 4


def unchecked_parts(backend: Backend, files: Fingerprint, config: RunConfig) -> Iterator[str]:
    yield from getattr(backend.target, "unchecked_parts", list)()
    # The scope has any --op already.
    if not config.selection.ops:
        yield from _operators_lacking(backend, files, config)
    for binary, sources in files.compiled(backend.target).items():
        if found := older_product(binary, sources):
            source, product = map(shown_path, found)
            yield f"the last edit of {source}, if {shown_path(binary)} was made from {product}"


def _operators_lacking(backend: Backend, files: Fingerprint, config: RunConfig) -> Iterator[str]:
    """The operators whose names stand in quotes in the user's sources, and not in the suite."""
    present = {part.op for part in config.suite.parts}
    # Attributes and operands are asked for by name too, and `pad` is one of each kind.
    explained = present.union(*(form.names for op in present for form in built_in(op)))
    sources = [path for paths in files.compiled(backend.target).values() for path in paths]
    # A decorator names its operator itself, and other words in such a file mean something else.
    if not hasattr(backend.target, "unchecked_parts"):
        sources += files.own_sources(backend.target)
    code = b"".join(path.read_bytes() for path in sources if path.stem != _RUNNER)
    words = {word.decode() for _, word in _QUOTED_WORD.findall(code)}
    if ops := sorted(filter(built_in, words - explained)):
        names = ", ".join(ops[:_MOST_NAMED]) + ", ..." * (len(ops) > _MOST_NAMED)
        yield f"{names}, which the backend's code names and the suite lacks"
