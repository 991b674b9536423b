"""The decorator `tvcheck.kernel`. It only takes notes, and costs a user's program nothing."""

import inspect
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, overload

from tvcore.errors import UserError

if TYPE_CHECKING:
    from tvcore.userfiles.document import Place

# A module's list of its declarations. Reproducers know this name too.
DECLARATIONS = "__tvcheck_kernels__"
# The lines of a module on which `kernel` was called, and the decorators not yet applied.
CALLED, UNAPPLIED = "__tvcheck_lines__", "__tvcheck_unapplied__"

_F = TypeVar("_F", bound=Callable[..., Any])
_Words = str | Collection[str]


@dataclass(frozen=True, eq=False)
class Declaration:
    """A function, where it was decorated, and the decorator's arguments as they were given."""

    function: Callable[..., Any]
    file: str
    line: int
    module: dict[str, Any]
    given_op: str | None
    types: Any
    when: Any
    names: Any
    batched: bool
    overwrites: str | None
    arrays: Any
    device: str | None
    layouts: Any
    modes: Any
    precision: Any
    differences: Any
    reference: Any
    shapes: str | None
    attrs: Any
    spec: Any

    @property
    def name(self) -> str:
        return str(getattr(self.function, "__name__", type(self.function).__name__))

    @property
    def op(self) -> str:
        return self.name if self.given_op is None else self.given_op

    @property
    def place(self) -> "Place":
        from tvcore.userfiles.document import Place

        return Place(shown(self.file), self.line)

    @property
    def label(self) -> str:
        return f"{self.place.path}:{self.line}: {self.name}"

    def fail(self, message: str) -> NoReturn:
        raise UserError(f"{self.label}: {message}") from None


# All declarations in this process, even those of modules that `sys.modules` lacks.
DECLARED: list[Declaration] = []


@overload
def kernel(op: _F, /) -> _F: ...


@overload
def kernel(
    op: str | None = None,
    *,
    types: object = None,
    when: _Words = (),
    names: Mapping[str, str] | None = None,
    batched: bool = False,
    overwrites: str | None = None,
    arrays: str | ModuleType | None = None,
    device: str | None = None,
    layouts: Mapping[str, str] | None = None,
    modes: _Words = (),
    precision: _Words = (),
    differences: Callable[..., Iterable[Mapping[str, Any]] | None] | None = None,
    reference: Callable[..., Any] | None = None,
    shapes: str | None = None,
    attrs: Mapping[str, Any] | None = None,
    spec: Mapping[str, Any] | None = None,
) -> Callable[[_F], _F]: ...


def kernel(
    op: Any = None,
    *,
    types: object = None,
    when: _Words = (),
    names: Mapping[str, str] | None = None,
    batched: bool = False,
    overwrites: str | None = None,
    arrays: str | ModuleType | None = None,
    device: str | None = None,
    layouts: Mapping[str, str] | None = None,
    modes: _Words = (),
    precision: _Words = (),
    differences: Callable[..., Iterable[Mapping[str, Any]] | None] | None = None,
    reference: Callable[..., Any] | None = None,
    shapes: str | None = None,
    attrs: Mapping[str, Any] | None = None,
    spec: Mapping[str, Any] | None = None,
) -> Any:
    """Mark a function as a kernel of the operator `op`, for `tvcheck FILE.py` and for pytest.

    The function is returned unchanged. `op` is its own name by default. `types` and `when` say
    which nodes it takes. `reference` and `shapes` define an operator of your own in NumPy.
    docs/functions.md describes every keyword.
    """

    def decorate(function: _F) -> _F:
        unapplied.pop(decorate, None)
        frame = _module_frame()
        declaration = Declaration(
            function, frame.f_code.co_filename, frame.f_lineno, frame.f_globals,
            None if op is function else op, types, when, names or {}, batched, overwrites, arrays,
            device, layouts or {}, modes, precision, differences, reference, shapes, attrs or {},
            spec or {},
        )  # fmt: skip
        frame.f_globals.setdefault(DECLARATIONS, []).append(declaration)
        DECLARED.append(declaration)
        return function

    caller, statement = sys._getframe(1), _module_frame()
    caller.f_globals.setdefault(CALLED, set()).add(caller.f_lineno)
    unapplied = statement.f_globals.setdefault(UNAPPLIED, {})
    unapplied[decorate] = statement.f_lineno
    return decorate(op) if callable(op) else decorate


def declarations_of(value: object, module: ModuleType) -> list[Declaration]:
    """List the declarations of one value of a module, and those whose name it has taken."""
    if not callable(value):
        return []
    home = sys.modules.get(str(getattr(value, "__module__", "")), module)
    near = (each for owner in (module, home) for each in vars(owner).get(DECLARATIONS, ()))
    return [
        each
        for each in dict.fromkeys(near)
        if each.function is value or each.module.get(each.name) is value
    ]


def refuse_replaced(declarations: Collection[Declaration]) -> None:
    """Refuse a function whose name stands for other code, which the user's program would call."""
    for each in declarations:
        is_defined_there = getattr(each.function, "__qualname__", "") == each.name and (
            getattr(inspect.unwrap(each.function), "__globals__", None) is each.module
        )
        now = each.module.get(each.name, each.function)
        if is_defined_there and all(now is not d.function for d in each.module[DECLARATIONS]):
            each.place.fail(
                f"{each.name} is wrapped or defined again after this line, and that code would go "
                "unchecked; put @tvcheck.kernel above the other decorators, on the last definition"
            )


def shown(file: str) -> Path:
    path, here = Path(file).absolute(), Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path


def _module_frame() -> FrameType:
    """Find the module that is being run, even if a helper applies the decorator for it."""
    frame = sys._getframe(1)
    while frame.f_code.co_name != "<module>" and frame.f_back:
        frame = frame.f_back
    return frame
