"""Operators that the user's sources name in quotes, and that cannot have run."""

import ast
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from tvcheck.functions.imports import syntax_tree
from tvcheck.functions.operators import built_in
from tvcore.errors import listing
from tvcore.suite.reader import Suite

_QUOTED_WORD = re.compile(rb"""(["'])([a-z]\w{1,40})\1(\s*:\s*(?:\d|True|False))?""")
_ASKED_IN_C = re.compile(rb'\btv_is\s*\(\s*\w+\s*,\s*"([\w .-]{1,40})"')
# The C runner's own files, which users copy.
_RUNNER = "tvrunner"
_MOST_NAMED = 4


def idle_operators(sources: Collection[Path], suite: Suite) -> Iterator[str]:
    """Yield words for those that the suite lacks, and for names that no operator has."""
    present = {part.op for part in suite.parts}
    # Attributes and operands are asked for by name too, and `pad` is one of each kind.
    explained = present.union(*(form.names for op in present for form in built_in(op)))
    code = b"".join(path.read_bytes() for path in sources if path.stem != _RUNNER)
    found = _QUOTED_WORD.findall(code)
    # A setting, as in {"tile": 16}, is no operator.
    words = {word.decode() for _, word, _ in found} - {w.decode() for _, w, value in found if value}
    if ops := sorted(filter(built_in, words - explained)):
        yield f"{listing(ops, _MOST_NAMED)}, which the backend's code names and the suite lacks"
    meant = {word.decode() for word in _ASKED_IN_C.findall(code)}
    meant.update(word for path in sources for word in _beside(present, syntax_tree(str(path))))
    if slips := sorted(f'"{word}"' for word in meant - explained if not built_in(word)):
        yield f"the code for {listing(slips, _MOST_NAMED)}, since no operator has that name"


def _beside(ops: Collection[str], tree: ast.Module) -> Iterator[str]:
    """Yield the words of each list, and the keys of each dict, of which half or more are `ops`."""
    for part in ast.walk(tree):
        match part:
            case ast.Dict(keys=items) | ast.List(items) | ast.Set(items) | ast.Tuple(items):
                words = [getattr(item, "value", None) for item in items]
                are_words = all(isinstance(word, str) for word in words)
                if are_words and 2 * sum(word in ops for word in words) >= len(words):
                    yield from map(str, words)
