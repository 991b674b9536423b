"""Runs Triton's kernels in its interpreter where there is no GPU."""

import os
import sys
from collections.abc import Iterator, Sequence
from importlib import import_module, util
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tvcheck.functions.operators import Operator

_VARIABLE = "TRITON_INTERPRET"
# It stores these types as integers, and does not round to them as a GPU does.
_INEXACT_TYPES = "[bfloat16, float8_e4m3, float8_e5m2]"
# It takes milliseconds for each program of a grid. A kernel has one for each row as a rule, but
# a product one for each tile of rows.
_MOST_ROWS, _MOST_TILED_ROWS, _MOST_ELEMENTS = 40, 256, 65536
_TILED = ("matmul", "linear", "attention", "conv")


class _BeforeImport:
    """Triton reads the variable as it is imported. A file that never imports it pays nothing."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        # PyTorch looks for the package itself without importing it.
        if name.startswith("triton.") and _FINDER in sys.meta_path:
            sys.meta_path = [each for each in sys.meta_path if each is not _FINDER]
            if _VARIABLE not in os.environ and _lacks_gpu():
                os.environ[_VARIABLE] = "1"


_FINDER: Any = _BeforeImport


def interpret_without_gpu() -> None:
    """Call this before the user's code is imported."""
    if "triton" not in sys.modules and _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def interpreter() -> str:
    """Name the interpreter, if the user's own code has imported Triton and runs in that."""
    triton = sys.modules.get("triton")
    if triton is None or not triton.knobs.runtime.interpret:
        return ""
    # PyTorch's compiler imports Triton too, and has no use for it on the CPU.
    users = (
        name
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        if vars(module).get("triton") is triton or vars(module).get("tl") is triton.language
    )
    if all(name.partition(".")[0] in ("torch", "triton") for name in users):
        return ""
    return f"the interpreter of Triton {triton.__version__}"


def conditions(operator: "Operator", stated: Sequence[str], has_types: bool) -> Iterator[str]:
    """Yield the conditions that keep an interpreted run fair and short."""
    first, output = operator.inputs[0].name, operator.outputs[0]
    if not has_types:
        yield f"{first}.type not in {_INEXACT_TYPES}"
    if not any(".size" in text for text in stated):
        rows = _MOST_TILED_ROWS if any(word in operator.name for word in _TILED) else _MOST_ROWS
        yield f"product({output}.shape[:-1]) <= {rows} and {output}.size <= {_MOST_ELEMENTS}"


def _lacks_gpu() -> bool:
    if os.environ.get("TVCHECK_DEVICE") == "cpu":
        return True
    return bool(util.find_spec("torch")) and not import_module("torch").accelerator.is_available()
