"""The ways of running a case, each as a sequence of steps.

The live run, the reproducer and `--results` all follow these steps.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from tvcheck.api import THREADS
from tvcheck.compare.poison import KINDS
from tvcheck.harness import broadcasts, placements, views
from tvcheck.harness.placements import Arrangement
from tvcheck.layouts.storage import LOGICAL, Storage
from tvcheck.results.outcome import PREPARE_GRAPH, RUN_GRAPH
from tvcore import Graph, Node, Operand
from tvcore.model.case import Case, DataSet, id_in_a_suite
from tvcore.model.expected import Expected
from tvcore.model.interpreter import STRUCTURAL, Walk, tensor_name
from tvcore.model.types import Array
from tvcore.suite.selection import LARGE_CASE

# How many rounds of threads a case gets, by the elements that it has at least. Calls on small
# tensors are too short to overlap much.
_ROUNDS = {0: 2, 1024: 3, LARGE_CASE: 1}
# In seconds. A table that is built on first use may take any of these.
_LAGS = (5e-5, 1e-4, 2e-4, 4e-4)
# Likewise, how many calls on misaligned operands. Few kernels use vectors on the smallest.
_MISALIGNED_CALLS = {0: 0, 16: 1, 128: 2, 1024: 4, LARGE_CASE: 1}

# A tensor, or in a graph the name of one that an earlier step made.
Value = Array | str
# How the backend lays out a node's operands. It knows only once the node has been prepared.
Storing = Callable[[Node], Storage]
# A data set, and the kind of poison to run it with.
_Turn = tuple[DataSet, int]


@dataclass(frozen=True, slots=True)
class Prepare:
    subject: Node | Graph
    phase: str = "prepare"
    # In a graph, the node's label for reports.
    node: str = ""
    # The node is not the case's own, so the backend may decline it. Such steps come last.
    is_optional: bool = False


@dataclass(frozen=True, slots=True)
class Invoke:
    """Call the kernel that was last prepared for `subject`, and judge what it did."""

    subject: Node | Graph
    data: DataSet
    poison: int
    inputs: Sequence[Value]
    outputs: Sequence[Expected]
    phase: str = "run"
    # Steps with the same key use the same addresses. With None, the buffers are fresh.
    buffers: Hashable = None
    # Without one, the operands are contiguous and aligned.
    arrangement: Arrangement = ()
    # The input whose buffer the first output shares.
    shared: int | None = None
    node: str = ""
    # How many calls of a whole graph came before this one on its data set.
    call: int = 0
    # As in `Prepare`.
    is_optional: bool = False


@dataclass(frozen=True, slots=True)
class Together:
    """Make the calls from a thread each. With a `lag`, they are staggered: see `threads`."""

    calls: tuple[Invoke, ...]
    lag: float | None


@dataclass(frozen=True, slots=True)
class Infer:
    """Ask for a valid node's output shapes, or see that a node which breaks `rule` is refused."""

    subject: Node
    rule: str | None
    hide_shapes: bool = False


@dataclass(frozen=True, slots=True)
class Meet:
    """Prepare a partner, which is another case's node, and run it once without judging it."""

    same_operator: bool
    # Which of that kind it is, counted from 0.
    number: int


@dataclass(frozen=True, slots=True)
class Interleave:
    """Run some of the partners met so far again."""

    partners: slice


@dataclass(frozen=True, slots=True)
class Observe:
    """Note a graph's tensor that no kernel computes, for a dump."""

    data: DataSet
    name: str
    value: Value


@dataclass(frozen=True, slots=True)
class Decline:
    """End the mode as unsupported, since the backend's layouts leave it nothing to run."""

    reason: str


Step = Prepare | Invoke | Together | Infer | Meet | Interleave | Observe | Decline


def no_layouts(_: Node) -> Storage:
    return LOGICAL


def steps(
    case: Case, mode: str, storing: Storing = no_layouts, is_default_run: bool = False
) -> Iterator[Step]:
    """What a mode does to a case that it applies to. A graph goes to the backend whole.

    In a run without `--mode`, a case outside the share gets only some steps of `strided`.
    """
    if isinstance(case.subject, Graph):
        return _whole(case, case.subject, _graph_turns(case, mode))
    if is_default_run and case.on_request and mode == "strided":
        return _strided(case, case.subject, storing, is_brief=True)
    return _MODES[mode](case, case.subject, storing)


def node_by_node(case: Case, mode: str, data: str = "") -> Iterator[Step]:
    """The steps of a graph's nodes, on all data sets or on the named one.

    They follow the path of a right run, so a wrong condition cannot keep a loop going.
    """
    graph = case.subject
    assert isinstance(graph, Graph)
    yield from (Prepare(node, node=node.op) for node in graph.nodes() if node.op not in STRUCTURAL)
    for turn in _graph_turns(case, mode):
        if data in ("", turn[0].name):
            walk = _Unrolling(graph, *turn)
            for _ in range(case.calls):
                walk.call(turn[0].inputs)
            yield from walk.steps


def _each_once(case: Case) -> list[_Turn]:
    return [(data, number % KINDS) for number, data in enumerate(case.data)]


def _with_every_poison(case: Case) -> list[_Turn]:
    """Each data set, and some again until the case has met each kind of poison."""
    data = case.data
    return [(data[turn % len(data)], turn % KINDS) for turn in range(max(len(data), KINDS))]


def _elements(node: Node) -> int:
    return sum(math.prod(operand.shape) for operand in node.inputs + node.outputs)


def _by_size(counts: dict[int, int], node: Node) -> int:
    elements = _elements(node)
    return counts[max(least for least in counts if least <= elements)]


def _is_large(node: Node) -> bool:
    """Whether a case gets few calls. Only `plain` needs to run all its data."""
    return _elements(node) >= LARGE_CASE


def _random(case: Case) -> Random:
    """The case's own draws, so that it runs alike alone, in a shard and in a reproducer."""
    return Random(id_in_a_suite(case.id))


def _invoke(
    node: Node,
    turn: _Turn,
    phase: str = "run",
    buffers: Hashable = None,
    arrangement: Arrangement = (),
) -> Invoke:
    data, poison = turn
    return Invoke(node, data, poison, data.inputs, data.outputs, phase, buffers, arrangement)


def _arranged(node: Node, turn: _Turn, arrangement: Arrangement, verb: str = "run") -> Invoke:
    phase = f"{verb} with {placements.describe(node, arrangement)}"
    return _invoke(node, turn, phase, None, arrangement)


def _plain(case: Case, node: Node, _: Storing) -> Iterator[Step]:
    yield Prepare(node)
    yield from (_invoke(node, turn) for turn in _with_every_poison(case))


def _repeat(case: Case, node: Node, _: Storing) -> Iterator[Step]:
    yield from (Meet(True, 0), Prepare(node), Meet(True, 1), Meet(False, 0))
    is_large = _is_large(node)
    turns = _each_once(case)[: 2 if is_large else None]
    # Keyed buffers are kept, so that the next ones have other addresses.
    for number, turn in enumerate(reversed(turns)):
        yield _invoke(node, turn, "run in fresh buffers, between other nodes", number)
        yield Interleave(slice(number - 1, number) if number else slice(None))
        if not number:  # A node's first call may set state that all nodes share.
            yield Meet(True, 0)
    # No partner runs here, since it would clear a cache of the last call.
    for turn in turns[-1:] if is_large else [*turns[1:], turns[0], turns[0]]:
        yield _invoke(node, turn, "run again at the same addresses", len(turns) - 1)


def _concurrent(case: Case, node: Node, _: Storing) -> Iterator[Step]:
    yield Prepare(node)
    turns, phase = _each_once(case), f"run in {THREADS} threads"
    for round in range(_by_size(_ROUNDS, node)):
        calls = (
            _invoke(node, turns[(round * THREADS + thread) % len(turns)], phase, thread)
            for thread in range(THREADS)
        )
        yield Together(tuple(calls), None if round else _random(case).choice(_LAGS))


def _strided(case: Case, node: Node, storing: Storing, is_brief: bool = False) -> Iterator[Step]:
    # A kernel meets one arrangement only, since a library may plan for the first that it sees.
    random = _random(case)
    turns = _with_every_poison(case)[: 1 if is_brief or _is_large(node) else None]
    yield Prepare(node)
    stored = storing(node).stored(node)
    padded = placements.padded(stored)
    for turn in [turns[0], *turns[KINDS:]]:
        yield _invoke(node, turn, "run with padded rows", 0, padded)
    mixed = placements.padded(stored, is_aligned=True), placements.partly_padded(stored, random)
    calls = list(zip(turns[1:], mixed, strict=False))
    count = 0 if is_brief and _is_large(node) else _by_size(_MISALIGNED_CALLS, node)
    for number, arrangement in enumerate(placements.misaligned(stored, count, random)):
        calls.append(((case.data[0], number % KINDS), arrangement))
    for turn, arrangement in calls:
        yield from (Prepare(node), _arranged(node, turn, arrangement))


def _views(case: Case, node: Node, storing: Storing) -> Iterator[Step]:
    random, is_large = _random(case), _is_large(node)
    full, grown = broadcasts.expanded(node)
    yield Prepare(node)
    storage = storing(node)
    stored = storage.stored(node)
    # The first data set is the most varied as a rule, and so shows a misplaced element best.
    first = case.data[0]
    if not is_large:
        yield _arranged(node, (first, 0), views.tangled(stored, random))
    yield _arranged(node, (first, 1), views.usual(stored, random))
    others = () if is_large else case.data[1:]
    found = ((data, broadcasts.as_stored(broadcasts.repeats(data), storage)) for data in others)
    repeating = [(data, axes) for data, axes in found if axes]
    if others:
        yield _arranged(node, (random.choice(others), 2), views.usual(stored, random))
    if repeating:
        data, axes = random.choice(repeating)
        yield _arranged(node, (data, 0), views.broadcast(stored, broadcasts.some_of(axes, random)))
    if grown:
        yield Prepare(full, "prepare expanded", is_optional=True)
        storage = storing(full)
        arrangement = views.broadcast(storage.stored(full), broadcasts.as_stored(grown, storage))
        call = _arranged(full, (first, 0), arrangement, "run expanded")
        pairs = zip(first.inputs, full.inputs, strict=True)
        inputs = [np.broadcast_to(array, operand.shape) for array, operand in pairs]
        yield replace(call, inputs=inputs, is_optional=True)


def _inplace(case: Case, node: Node, storing: Storing) -> Iterator[Step]:
    yield Prepare(node)
    alike = [at for at in case.inplace if storing(node).are_alike(at, len(node.inputs))]
    if case.inplace and not alike:
        yield Decline("no input that may be overwritten has the output's layout")
    for shared in alike:
        phase = f"run in place over {node.inputs[shared].name}"
        for turn in _each_once(case)[: 1 if _is_large(node) else None]:
            yield replace(_invoke(node, turn, phase, shared), shared=shared)


def _validate(case: Case, node: Node, _: Storing) -> Iterator[Step]:
    yield Infer(node, case.rule)
    if not case.rule:
        yield Infer(node, None, hide_shapes=True)


_MODES: dict[str, Callable[[Case, Node, Storing], Iterator[Step]]] = {
    "plain": _plain,
    "repeat": _repeat,
    "concurrent": _concurrent,
    "strided": _strided,
    "views": _views,
    "inplace": _inplace,
    "validate": _validate,
}


def _graph_turns(case: Case, mode: str) -> list[_Turn]:
    """The order of a graph's data sets. In the mode repeat: backwards, then forwards."""
    if mode != "repeat":
        return _with_every_poison(case)
    turns = _each_once(case)
    return turns[::-1] + turns[1:] + turns[:1]


def _whole(case: Case, graph: Graph, turns: Sequence[_Turn]) -> Iterator[Step]:
    # Variables live in the kernel, and each data set starts from their initial values.
    has_variables = any(node.op == "variable" for node in graph.nodes())
    for number, (data, poison) in enumerate(turns):
        if has_variables or not number:
            yield Prepare(graph, PREPARE_GRAPH)
        by_name = {expected.name: expected for expected in data.outputs}
        for call in range(case.calls):
            outputs = [by_name[tensor_name(graph, graph, call, out.name)] for out in graph.outputs]
            yield Invoke(graph, data, poison, data.inputs, outputs, RUN_GRAPH, graph, call=call)


class _Unrolling(Walk[Value]):
    """Turns the calls of a graph on one data set into steps."""

    def __init__(self, graph: Graph, data: DataSet, poison: int) -> None:
        super().__init__(graph)
        self._data, self._poison = data, poison
        self._expected = {expected.name: expected for expected in data.outputs}
        self.steps: list[Step] = []

    def hold(self, array: Array) -> Value:
        return array

    def truth(self, condition: Value) -> bool:
        array = self._expected[condition].value if isinstance(condition, str) else condition
        return bool(array.item())

    def execute(self, node: Node, inputs: list[Value], names: list[str]) -> list[Value]:
        label = f"{', '.join(names)} = {node.op}" if names else node.op
        outputs = [self._expected[name] for name in names]
        self.steps.append(
            Invoke(node, self._data, self._poison, inputs, outputs, buffers=node, node=label)
        )
        return list(names)

    def observe(self, node: Node, name: str, operand: Operand, value: Value) -> None:
        if node.op in STRUCTURAL:
            self.steps.append(Observe(self._data, name, value))
