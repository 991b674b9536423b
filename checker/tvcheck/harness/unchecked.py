"""The parts of a backend that a run leaves out, although a user might take them to be covered.

None of them shows that a kernel is wrong, so they fail nothing. They narrow the verdict's scope.
"""

from collections.abc import Collection, Iterator
from pathlib import Path

from tvcheck.config import RunConfig
from tvcheck.functions.imports import missing_imports, unimported_modules
from tvcheck.functions.triton import autotuned
from tvcheck.harness.adapter import Backend
from tvcheck.harness.fingerprint import Fingerprint, own_modules
from tvcheck.harness.quoted_operators import idle_operators
from tvcheck.harness.shadowed import shadowed_kernels
from tvcheck.harness.uncompiled import moved_in, older_product
from tvcore.userfiles.spec_sources import shown_path


def unchecked_parts(backend: Backend, files: Fingerprint, config: RunConfig) -> Iterator[str]:
    own, compiled = files.own_sources(backend.target), files.compiled(backend.target)
    own_account = getattr(backend.target, "unchecked_parts", None)
    yield from own_account() if own_account else ()
    yield from _optional_code(own)
    yield from shadowed_kernels(backend.takes, config.suite, config.selection.ops)
    if "option" in config.unused_keys:
        yield f"the options in {config.settings_file}, which are for another backend"
    # The scope has any --op already.
    if not config.selection.ops:
        searched = [path for paths in compiled.values() for path in paths]
        # A decorator names its operator itself, and other words in such a file mean something else.
        yield from idle_operators(searched if own_account else searched + own, config.suite)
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
