"""The backend class: the first function that takes a node computes it."""

import re
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from tvcheck.api import Kernel
from tvcheck.backends.promises import shared_precision, unpromised
from tvcheck.backends.usage import Usage, unused_kernels
from tvcheck.functions.call import FunctionKernel
from tvcheck.functions.decorator import Declaration
from tvcheck.functions.function import Function, read_functions
from tvcheck.functions.libraries import Library, open_library
from tvcheck.layouts import Layout
from tvcheck.results.outcome import UnsupportedMode
from tvcore import Node
from tvcore.errors import UserError
from tvcore.model.types import Array, type_name
from tvcore.suite.reader import Suite
from tvcore.userfiles.takes import taker

_MOST_NAMED = 3


class Functions:
    """`backend_of` makes a subclass for each file, as a backend is loaded before its options."""

    functions: ClassVar[Sequence[Function]]
    specs: ClassVar[Mapping[str, str]]
    # A sentence for each function that was meant to be among them, and is not.
    omissions: ClassVar[Sequence[str]]
    # Words for each decorated function that was loaded with them, and not imported.
    left_out: ClassVar[Sequence[str]]

    def __init__(self) -> None:
        self._open(None)

    def _open(self, device: str | None) -> None:
        functions = self.functions
        self._libraries = {
            each: open_library(each.declaration, each.library_name, device) for each in functions
        }
        self.takes = [each.takes for each in functions]
        self.modes = set().union(*(each.modes for each in functions))
        self.precision = shared_precision([(each.takes, each.precision) for each in functions])
        self.layouts = self._layouts if any(each.layouts for each in functions) else None
        # Where there is this member, each wrong result is judged a second time.
        if any(each.declaration.differences for each in functions):
            self.differences = self._differences

    def describe(self) -> str:
        names: dict[str, list[str]] = {}
        for function, library in self._libraries.items():
            names.setdefault(library.description, []).append(function.declaration.name)
        return "; ".join(f"{_listing(listed)} on {words}" for words, listed in names.items())

    def unused_kernels(self, suite: Suite) -> list[str]:
        usages = [_Usage(*pair, self.functions) for pair in self._libraries.items()]
        return [*self.omissions, *unused_kernels(usages, suite)]

    def unchecked_parts(self) -> list[str]:
        gaps = (gap for each in self.functions for gap in each.gaps())
        return [*self.left_out, *dict.fromkeys(gaps)]

    def prepare(self, node: Node) -> Kernel:
        return self._kernel(self._taker(node), node)

    def other_call_forms(self, node: Node) -> dict[str, Kernel]:
        function = self._taker(node)
        if not function.can_omit_outputs(node):
            return {}
        return {"without out": self._kernel(function, node, omits_outputs=True)}

    def _kernel(self, function: Function, node: Node, omits_outputs: bool = False) -> Kernel:
        library = self._libraries[function]
        if lack := library.lack(function.stored_operands(node)):
            raise NotImplementedError(lack)
        kernel = FunctionKernel(function, library, node, omits_outputs)
        if function.modes == self.modes:
            return kernel
        return partial(self._if_promised, function, kernel, threading.get_ident())

    def _differences(self, node: Node, inputs: Sequence[Array]) -> Iterable[Mapping[str, Any]]:
        stated = self._taker(node).declaration.differences
        return (stated and stated(node, inputs)) or ()

    def _layouts(self, node: Node) -> Mapping[str, Layout]:
        return self._taker(node).layouts

    def _taker(self, node: Node) -> Function:
        return self.functions[taker(self.takes, node)]

    def _if_promised(
        self,
        function: Function,
        kernel: Kernel,
        thread: int,
        inputs: list[Array],
        outputs: list[Array],
    ) -> None:
        """Keep a function out of the modes that run only since another promises them."""
        lacking = unpromised(function.modes, inputs, outputs)
        if threading.get_ident() != thread and "concurrent" not in function.modes:
            lacking.add("concurrent")
        if lacking:
            name = function.declaration.name
            raise UnsupportedMode(f"{name} does not promise the mode {max(lacking)}")
        kernel(inputs, outputs)


class _OnDevices(Functions):
    def __init__(self, device: str | None = None) -> None:
        self._open(device)


def backend_of(
    declarations: Sequence[Declaration],
    module: str,
    omissions: Sequence[str],
    left_out: Sequence[str],
) -> type[Functions]:
    """Return the backend class for decorated functions. Its code counts as that of `module`."""
    functions, specs = read_functions(declarations)
    # The command refuses --device for a class that does not take one.
    base = Functions if all(each.library_name == "numpy" for each in functions) else _OnDevices
    members = {"functions": functions, "specs": specs, "omissions": omissions, "left_out": left_out}
    return type("Functions", (base,), members | {"__module__": module})


def _listing(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= _MOST_NAMED else f"{len(names)} functions"


class _Usage(Usage):
    def __init__(self, function: Function, library: Library, functions: Sequence[Function]) -> None:
        super().__init__(function.takes)
        self._function, self._library = function, library
        earlier = functions[: functions.index(function)]
        self._may_lose_types = not self.takes.types and any(f.op == function.op for f in earlier)
        # The types of the nodes that it gets, and of those that are another's for their type.
        self._own_types: set[str] = set()
        self._lost_types: dict[str, str] = {}

    @property
    def has_doubts(self) -> bool:
        return self._may_lose_types

    def note_taker(self, node: Node, taker: Usage) -> None:
        type = (node.inputs + node.outputs)[0].type
        named = re.findall(r"\w+", " ".join(condition.text for condition in taker.takes.when))
        if taker is self:
            self._own_types.add(type)
        elif self._may_lose_types and (taker.takes.types or type in map(type_name, named)):
            self._lost_types.setdefault(type, taker.label)

    def remaining_doubts(self) -> Iterator[str]:
        """Without `types` it claims them all, so each must reach it, as if it were listed."""
        if lost := sorted(self._lost_types.keys() - self._own_types):
            yield (
                f"never runs on {', '.join(lost)}: {self._lost_types[lost[0]]} comes first and "
                "takes those nodes; narrow that one's `when`, or say that this one is only for "
                f"the others, with types={sorted(self._own_types)}"
            )

    def why_not_launched(self, node: Node, inplace: Sequence[int]) -> str:
        try:
            if lack := self._library.lack(self._function.stored_operands(node)):
                return lack
            self._function.binding(node)
        except UserError as error:
            return str(error).removeprefix(f"{self.label}: ")
        return ""
