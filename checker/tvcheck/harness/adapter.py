"""Gives function backends and class backends one face."""

import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tvcheck.api import Kernel
from tvcheck.backends.returned import store_returned
from tvcheck.backends.usage import Usage, unused_kernels
from tvcheck.harness.frames import explain
from tvcheck.harness.members import DEFAULT_MODES, refuse_unread_members
from tvcheck.harness.misfit import misfits
from tvcheck.harness.options import accepted_options
from tvcheck.harness.stated_layouts import StatedLayouts
from tvcheck.loading import load_backend
from tvcheck.results.outcome import OutcomeError
from tvcore import Graph, Node
from tvcore.errors import UserError, unknown
from tvcore.model.precision import read_declarations
from tvcore.model.types import Array
from tvcore.suite.reader import Suite
from tvcore.suite.selection import MODES
from tvcore.userfiles.document import Place
from tvcore.userfiles.takes import Takes, read_takes, taker

_SPEC_FILE = re.compile(r"[\w-]+\.(yaml|yml|py)")

Watch = Callable[[Any], Callable[..., Any]]


def _unwatched(function: Callable[..., Any]) -> Callable[..., Any]:
    return function


class Backend:
    """Wraps a function, a class or an instance. What it cannot do raises an OutcomeError."""

    def __init__(
        self, target: Any, options: Mapping[str, str] | None = None, watch_class: Watch = _unwatched
    ) -> None:
        self.options = options = accepted_options(target, options) if options else {}
        if isinstance(target, type):
            self.target = watch_class(target)(**options)
        else:
            self.target = partial(target, **options) if options else target
        self.states_differences = hasattr(self.target, "differences")
        self.is_function = not hasattr(self.target, "prepare")
        if self.is_function and not callable(self.target):
            raise UserError(
                f"the backend is a {type(self.target).__name__} with no method prepare; "
                "give a function run(node, inputs), or a class with prepare(self, node)"
            )
        # A function may be wrapped with its options.
        declarer = self.target.func if isinstance(self.target, partial) else self.target
        promised = getattr(declarer, "modes", DEFAULT_MODES)
        promised = {promised} if isinstance(promised, str) else set(promised)
        for mode in promised.difference(MODES):
            raise UserError(f"the backend's modes: {unknown('mode', str(mode), MODES)}")
        if "validate" in promised and not hasattr(self.target, "infer"):
            raise UserError("the backend promises the mode validate, but has no method infer")
        if _has_own_infer(self.target):
            promised.add("validate")
        refuse_unread_members(declarer, self.is_function)
        # The other modes are variations on plain, and some apply to few cases.
        self.modes = tuple(mode for mode in MODES if mode in {"plain", *promised})
        self.precision = _declared(declarer)
        self.takes = _takes(declarer)
        self._is_choosy = any(each.is_kernel for each in self.takes)
        self.specs = _specs(declarer)
        self.layouts = StatedLayouts(declarer, self.is_function)
        # A worker wraps all calls to the backend's code in this.
        self.watch: Watch = _unwatched
        self.description = str(getattr(self.target, "describe", str)())

    @staticmethod
    def load(
        name: str, options: Mapping[str, str] | None = None, watch_class: Watch = _unwatched
    ) -> "Backend":
        """Load and wrap the backend that `--backend` names. Any failure is a UserError."""
        try:
            return Backend(load_backend(name), options, watch_class)
        except UserError:
            raise
        except (Exception, SystemExit) as error:
            raise UserError(f"the backend {name} cannot be loaded: {explain(error)}") from None

    def prepare(self, node: Node) -> Kernel:
        try:
            if self._is_choosy:
                taker(self.takes, node)
        except NotImplementedError as error:
            raise OutcomeError("unsupported", str(error)) from None
        if self.is_function:
            return self.layouts.checked(node, partial(self._call_function, _copy(node)))
        return self.layouts.checked(node, self._kernel("prepare", _copy(node)))

    def other_call_forms(self, subject: Node | Graph) -> Mapping[str, Kernel]:
        """Further kernels for a prepared node, each with words for how it calls the same code."""
        forms = getattr(self.target, "other_call_forms", None)
        found = forms(_copy(subject)) if forms and isinstance(subject, Node) else {}
        return {words: self.watch(kernel) for words, kernel in found.items()}

    def prepare_graph(self, graph: Graph) -> Kernel:
        return self._kernel("prepare_graph", graph)

    def infer(self, node: Node) -> Any:
        return self._ask("infer", _copy(node))

    def differences(self, node: Node, inputs: Sequence[Array]) -> Iterator[Mapping[str, Any]]:
        try:
            stated = self.target.differences(_copy(node), [array.copy() for array in inputs])
            yield from [stated] if isinstance(stated, Mapping) else stated or ()
        except UserError:
            raise
        except Exception as error:  # The kernel has not crashed.
            raise UserError(f"the backend's differences, for {node.op}: {explain(error)}") from None

    def attachments(self, node: Node) -> Mapping[str, str | bytes]:
        """Files for a reproducer, by name."""
        try:
            return dict(self._ask("attachments", _copy(node)))
        except OutcomeError:
            return {}

    def unused_kernels(self, suite: Suite) -> list[str]:
        """Why each kernel that the user named is not checked by the suite as it should be."""
        # One of our own backends may serve as a control on any suite.
        is_control = not self.takes and type(self.target).__module__.startswith("tvcheck.backends.")
        unfit = () if is_control else misfits(suite, self.takes, self.specs)
        return [*self._unused(suite), *unfit]

    @property
    def declinable(self) -> list[Takes]:
        """What the user says it takes, where its code may still decline that."""
        is_ours = any(each.__module__.startswith("tvcheck.") for each in type(self.target).__mro__)
        is_users = not is_ours or (self._is_choosy and not hasattr(self.target, "unused_kernels"))
        return self.takes if is_users else []

    def _unused(self, suite: Suite) -> list[str]:
        if hasattr(self.target, "unused_kernels"):
            return list(self.target.unused_kernels(suite))
        usages = [Usage(each) for each in self.takes if each.is_kernel]
        return unused_kernels(usages, suite) if usages else []

    def close_runner(self) -> list[str]:
        """End the backend's runner, if it has one, and say what was wrong with its end."""
        return list(getattr(self.target, "close_runner", list)())

    def _kernel(self, method: str, subject: Node | Graph) -> Kernel:
        kernel: Kernel = self._ask(method, subject)
        if not callable(kernel):
            raise OutcomeError(
                "crash", f"{method} returned {kernel!r:.80}, and not a kernel to call"
            )
        return self.watch(kernel)

    def _ask(self, method: str, subject: Node | Graph) -> Any:
        if not hasattr(self.target, method):
            raise OutcomeError("unsupported", f"the backend has no method {method}")
        try:
            return self.watch(getattr(self.target, method))(subject)
        except NotImplementedError as error:
            raise OutcomeError("unsupported", str(error)) from None

    def _call_function(self, node: Node, inputs: list[Array], outputs: list[Array]) -> None:
        try:
            returned = self.watch(self.target)(node, inputs)
        except NotImplementedError as error:
            raise OutcomeError("unsupported", str(error)) from None
        store_returned(node, returned, outputs)


def _has_own_infer(target: object) -> bool:
    """Whether the user gave the backend an `infer`. Our own backends' `modes` speak for theirs."""
    infer = getattr(target, "infer", None)
    return callable(infer) and not str(getattr(infer, "__module__", "")).startswith("tvcheck.")


def _declared(target: object) -> tuple[str, ...]:
    """Read the backend's `precision`."""
    words = getattr(target, "precision", None) or ()
    words = [words] if isinstance(words, str) else words
    if not isinstance(words, Collection) or not all(isinstance(word, str) for word in words):
        raise UserError(f'the backend\'s precision is {words!r:.80}; write: precision = ["tf32"]')
    try:
        return read_declarations(part for word in words for part in word.split(","))
    except UserError as error:
        raise UserError(f"the backend's precision: {error}") from None


def _takes(target: Any) -> list[Takes]:
    if not hasattr(target, "takes"):
        return []
    code = inspect.unwrap(getattr(target, "prepare", target))
    code = getattr(code, "__code__", None)
    place = Place(Path(code.co_filename), code.co_firstlineno) if code else Place(Path("backend"))
    return read_takes(target.takes, place)


def _specs(target: object) -> dict[str, str]:
    """Read the backend's `specs`: the text of each file, by its name."""
    files = getattr(target, "specs", {})
    if not isinstance(files, Mapping) or not all(
        isinstance(text, str) and _SPEC_FILE.fullmatch(str(name)) for name, text in files.items()
    ):
        raise UserError('the backend\'s specs are no files; write: specs = {"mine.yaml": TEXT}')
    return dict(files)


def _copy(node: Node) -> Node:
    """Copy a node, so that a backend which changes its attributes harms no later mode."""
    attrs = {
        name: value[:] if isinstance(value, list) else value for name, value in node.attrs.items()
    }
    return Node(node.op, attrs, node.inputs, node.outputs)
