"""Chooses the library of a function's tensors, and hands the checker's arrays over to it."""

import inspect
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module, util
from types import FunctionType, ModuleType
from typing import Any, Protocol

import numpy as np

from tvcheck.functions.decorator import Declaration
from tvcheck.functions.source import is_installed, used_values
from tvcore import Operand
from tvcore.model.types import Array, file_dtype


class Library(Protocol):
    description: str

    def lack(self, operands: Sequence[Operand]) -> str:
        """Say why it cannot hold these operands. Empty if it can."""

    def dtype(self, operand: Operand) -> Any: ...

    def lend(self, arrays: Sequence[Array]) -> AbstractContextManager[list[Any]]:
        """Give a tensor for each array. Afterwards, all that was written is in the arrays."""

    def guard(self, outputs: Sequence[Array]) -> AbstractContextManager[object]:
        """Watch the tensors that a function allocates. `outputs` hold the poison for them."""

    def fetch(self, result: Any) -> Any:
        """Return a tensor as a NumPy array, and anything else as it is."""


class NumPy:
    description = f"NumPy {np.__version__}"

    def lack(self, operands: Sequence[Operand]) -> str:
        return ""

    def dtype(self, operand: Operand) -> Any:
        return operand.dtype

    def lend(self, arrays: Sequence[Array]) -> AbstractContextManager[list[Any]]:
        return nullcontext(list(arrays))

    def guard(self, outputs: Sequence[Array]) -> AbstractContextManager[object]:
        return nullcontext()

    def fetch(self, result: Any) -> Any:
        is_foreign = hasattr(result, "__dlpack__") and not isinstance(result, np.ndarray)
        return np.from_dlpack(result) if is_foreign else result


class DLPack:
    """Any library with `from_dlpack`. NumPy cannot export a GPU's memory, bfloat16 or fp8."""

    def __init__(self, declaration: Declaration, module: ModuleType, device: str) -> None:
        self._module = module
        self._exporter: Library = NumPy()
        has_torch = util.find_spec("torch") is not None
        if device != "cpu" and not has_torch:
            declaration.fail(f"its tensors reach {device} by way of PyTorch; install that")
        if has_torch:
            self._exporter = _pytorch(declaration, device)
        top = sys.modules[module.__name__.partition(".")[0]]
        self.description = (
            f"{top.__name__} {getattr(top, '__version__', '')}".strip() + f", {device}"
        )

    def lack(self, operands: Sequence[Operand]) -> str:
        for operand in operands:
            if isinstance(self._exporter, NumPy) and file_dtype(operand.dtype) != operand.dtype:
                return f"{operand.type} reaches {self._module.__name__} by way of PyTorch"
        return self._exporter.lack(operands)

    def dtype(self, operand: Operand) -> Any:
        return getattr(self._module, operand.dtype.name, operand.dtype)

    @contextmanager
    def lend(self, arrays: Sequence[Array]) -> Iterator[list[Any]]:
        with self._exporter.lend(arrays) as tensors:
            yield list(map(self._module.from_dlpack, tensors))

    def guard(self, outputs: Sequence[Array]) -> AbstractContextManager[object]:
        return nullcontext()

    def fetch(self, result: Any) -> Any:
        return self._exporter.fetch(result)


def library_name(declaration: Declaration) -> str:
    """Name the module of a function's tensors: from `arrays`, its annotations, or its code."""
    if declaration.arrays is not None:
        return str(getattr(declaration.arrays, "__name__", declaration.arrays))
    function = inspect.unwrap(declaration.function)
    if annotated := _annotated(function, declaration.module):
        return annotated
    used = set(_packages_used(function, set()))
    imported = set(map(_package, declaration.module.values()))
    for packages in (used, imported):
        if packages & {"torch", "triton"}:
            return "torch"
        others = sorted(name for name in packages - {"numpy"} if _importer(name))
        if others or "numpy" in packages:
            return [*others, "numpy"][0]
    return "numpy"


def open_library(declaration: Declaration, name: str, device: str | None) -> Library:
    """`device` is that of `--device`, which comes before the function's own."""
    if name == "numpy":
        if declaration.device not in (None, "cpu"):
            declaration.fail('it gets NumPy arrays, which have no device; add arrays="torch"')
        return NumPy()
    try:
        import_module(name)
    except (ImportError, ValueError, TypeError) as error:
        declaration.fail(f"arrays: {error}; install it, or correct the name")
    device = device or declaration.device
    if name == "torch":
        return _pytorch(declaration, device)
    if not (module := _importer(name)):
        declaration.fail(f"arrays: {name} has no from_dlpack; give the module that has")
    return DLPack(declaration, module, device or ("cuda" if name == "cupy" else "cpu"))


def _pytorch(declaration: Declaration, device: str | None) -> Library:
    from tvcheck.functions.pytorch import PyTorch

    return PyTorch(device, f"{declaration.label}: device" if device == declaration.device else None)


def _importer(name: str) -> ModuleType | None:
    """The loaded module that makes this library's tensors, such as jax.numpy for jax."""
    modules = sys.modules.get(name), sys.modules.get(f"{name}.numpy")
    return next((each for each in modules if each and hasattr(each, "from_dlpack")), None)


def _annotated(function: Callable[..., Any], module: dict[str, Any]) -> str | None:
    namespace = getattr(function, "__globals__", module)
    for annotation in getattr(function, "__annotations__", {}).values():
        # It may be text, or a compound such as list[torch.Tensor].
        for word in re.findall(r"(?<![\w.])\w+", str(annotation)):
            package = _package(namespace[word]) if word in namespace else word
            if _importer(package):
                return package
    return None


def _packages_used(function: object, seen: set[object]) -> Iterator[str]:
    """Yield the package of each global that a function reads, in the user's helpers too."""
    if not isinstance(function, FunctionType) or is_installed(function.__module__):
        yield _package(function)
    elif function not in seen:
        seen.add(function)
        for value in used_values(function).values():
            yield from _packages_used(value, seen)


def _package(value: object) -> str:
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0]
    owner = value if inspect.isroutine(value) or inspect.isclass(value) else type(value)
    return str(getattr(owner, "__module__", "")).partition(".")[0]
