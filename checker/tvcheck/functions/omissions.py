"""Finds the functions that were meant to be kernels, and that no decorator has noted."""

import ast
import sys
from collections.abc import Iterator
from types import ModuleType

from tvcheck.functions.decorator import CALLED, DECLARATIONS, UNAPPLIED, kernel, shown
from tvcheck.functions.imports import replaced_kernels, syntax_tree, unloaded_kernels, whole_modules

_NO_SIGN = "this decorates no function, which would go unchecked; write @ before it, above the def"
_NOT_REACHED = (
    "never runs: importing the file does not reach its definition; "
    "move that to the top level, or to a file of its own"
)
_NOT_IMPORTED = (
    "never runs: this import failed, or was not reached; "
    "import it without `try` or `if` to see why, or check that file by itself"
)
_REPLACED = (
    "is wrapped or defined again, and that code goes unchecked; "
    "put @tvcheck.kernel above the other decorators, on the last definition"
)


def omissions(module: ModuleType) -> list[str]:
    """Return a sentence for each, in a loaded file and in those whose functions it imports."""
    whole = whole_modules(module)
    names = (getattr(each, "__module__", "") for each in vars(module).values() if callable(each))
    homes = (sys.modules.get(name) for name in names if isinstance(name, str))
    found = []
    for owner in dict.fromkeys([*whole, *filter(None, homes)]):
        file = str(vars(owner).get("__file__"))
        lines = dict(_of_imports(owner)) if owner in whole else {}
        if owner is module or _uses_decorator(owner):
            tree = syntax_tree(file)
            lines |= dict.fromkeys(_unapplied(owner, tree, owner is not module), _NO_SIGN)
            lines |= dict(_passed_over(owner, tree)) if owner in whole else {}
        found += [f"{shown(file)}:{line}: {lines[line]}" for line in sorted(lines)]
    return found


def _of_imports(module: ModuleType) -> Iterator[tuple[int, str]]:
    """Yield the imports that brought no kernel, or one whose name other code has taken."""
    for line, name, source in unloaded_kernels(module):
        yield line, f"{name} in {source} {_NOT_IMPORTED}"
    yield from ((line, f"{name} {_REPLACED}") for line, name in replaced_kernels(module))


def _uses_decorator(module: ModuleType) -> bool:
    package, members = sys.modules["tvcheck"], vars(module)
    return UNAPPLIED in members or any(v is package or v is kernel for v in members.values())


def _unapplied(module: ModuleType, tree: ast.Module, is_imported: bool) -> Iterator[int]:
    statements = [part for part in ast.walk(tree) if isinstance(part, ast.Expr)]
    lines = {part.lineno for part in statements}
    # An imported module may keep a decorator under a name, for other files to apply.
    made = vars(module).get(UNAPPLIED, {}).values()
    yield from (line for line in made if line in lines or not is_imported)
    # Without its brackets too, the line calls nothing.
    yield from (part.lineno for part in statements if _is_decorator(part.value, module))


def _passed_over(module: ModuleType, tree: ast.Module) -> Iterator[tuple[int, str]]:
    """Yield the decorated definitions that loading the file did not reach, or did not keep."""
    members = vars(module)
    marked = [
        (part, mark, members.get(CALLED, set()) & set(range(mark.lineno, part.lineno)))
        for part in ast.walk(tree)
        if isinstance(part, ast.FunctionDef)
        for mark in part.decorator_list
        if _is_decorator(mark.func if isinstance(mark, ast.Call) else mark, module)
    ]
    declared = [each.function for each in members.get(DECLARATIONS, ())]
    for part, mark, calls in marked:
        now = [members[part.name]] if part in tree.body and part.name in members else []
        if not calls:
            yield mark.lineno, f"{part.name} {_NOT_REACHED}"
        elif now and not any(now[0] is function for function in declared):
            yield mark.lineno, f"{part.name} {_REPLACED}"


def _is_decorator(tree: ast.expr, module: ModuleType) -> bool:
    match tree:
        case ast.Name(name):
            return vars(module).get(name) is kernel
        case ast.Attribute(ast.Name(name), "kernel"):
            # An import of the package may lie in the same block that was not reached.
            return vars(module).get(name, sys.modules.get(name)) is sys.modules["tvcheck"]
    return False
