"""Finds the function that computes a spec's operator: a built-in one, or that in `ref`."""

import importlib.util
import sys
from pathlib import Path

from tvcore.errors import unknown
from tvcore.userfiles.document import Item
from tvgen.spec.own_code import OwnCode
from tvref.registry import Reference, references


def find_reference(op: Item, ref: Item | None) -> tuple[Reference, tuple[Path, ...]]:
    """The function, and the user's file that it came from, if any."""
    if ref is None:
        if op.text() not in references():
            problem = unknown("operator", op.text(), references())
            op.place.fail(f"{problem} (for an operator of your own, add ref: FILE.py:FUNCTION)")
        return references()[op.text()], ()
    file, _, name = ref.text().rpartition(":")
    if not file.endswith(".py"):
        ref.place.fail("write ref as FILE.py:FUNCTION, with the path from this spec's folder")
    path = ref.place.path.parent / file
    found = importlib.util.spec_from_file_location(f"tvgen_ref_{path.stem}", path)
    if not path.is_file() or found is None or found.loader is None:
        ref.place.fail(f"there is no file {path}; give the path from this spec's folder")
    module = sys.modules[found.name] = importlib.util.module_from_spec(found)
    code = OwnCode(path)
    try:
        with code.running():
            found.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        ref.place.fail(f"{path} failed to load ({type(error).__name__}: {error}); correct it")
    functions = [each for each, value in vars(module).items() if callable(value)]
    if name not in functions:
        ref.place.fail(unknown("function", name, functions))
    function = getattr(module, name)
    # The bounds know some built-in functions by their identity.
    is_ours = str(getattr(function, "__module__", "")).startswith("tvref.")
    return Reference(function if is_ours else code.running()(function)), (path,)
