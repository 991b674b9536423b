"""Runs Triton's kernels in its interpreter where there is no GPU."""

import hashlib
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


def tune_without_timing() -> None:
    """Call this after the user's code is imported. Timing needs a GPU's driver.

    In the interpreter, a launch gets a config by its tensors' shapes, so that the cases share them.
    """
    if not interpreter():
        return
    autotuner = import_module("triton.runtime.autotuner").Autotuner
    if (run := autotuner.run).__module__ == __name__:
        return

    def afresh(self: Any, *arguments: Any, **keywords: Any) -> Any:
        self.cache, self.cache_results = {}, False
        return run(self, *arguments, **keywords)

    def time_of(_: Any, *arguments: Any, config: Any, **keywords: Any) -> list[int]:
        shapes = [getattr(each, "shape", None) for each in (*arguments, *keywords.values())]
        return list(hashlib.sha256(f"{shapes} {config}".encode()).digest())

    autotuner.run, autotuner._bench = afresh, time_of


def autotuned(module: ModuleType) -> Iterator[str]:
    """Yield the names of a module's kernels that have several configs."""
    for name, kernel in vars(module).items():
        # Another decorator, such as `heuristics`, may stand above `autotune`.
        while type(kernel).__module__ == "triton.runtime.autotuner" and hasattr(kernel, "fn"):
            if len(getattr(kernel, "configs", ())) > 1:
                yield name
            kernel = kernel.fn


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
