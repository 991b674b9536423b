"""Faults in running whole graphs: control flow, variables, buffer reuse and rewrites."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tvcheck.audit.fault import graph_fault
from tvcheck.audit.machine import Machine
from tvcore import Graph, Node, Step
from tvcore.model.interpreter import STRUCTURAL
from tvcore.model.types import Array

_Tensors = dict[str, Array]


def _graphs(top: Graph) -> Iterator[Graph]:
    yield top
    for node in top.nodes():
        yield from (each for each in node.attrs.values() if isinstance(each, Graph))


def _some_step(test: Callable[[Graph, Step], object]) -> Callable[[Graph], bool]:
    return lambda top: any(test(graph, step) for graph in _graphs(top) for step in graph.steps)


def _after(graph: Graph, step: Step, first: str, second: str) -> Step | None:
    """If `step` is a `second` and a `first` makes its first input, that step."""
    makers = (
        each for each in graph.steps if step.inputs[:1] == each.outputs and each.node.op == first
    )
    return next(makers, None) if step.node.op == second else None


def _chain(first: str, second: str) -> Callable[[Graph], bool]:
    return _some_step(lambda graph, step: _after(graph, step, first, second))


def _overwrites_live_input(graph: Graph, step: Step) -> bool:
    node, later = step.node, graph.steps[graph.steps.index(step) + 1 :]
    live = {name for each in later for name in each.inputs} | {each.name for each in graph.outputs}
    fits = node.inputs and node.outputs and str(node.inputs[0]) == str(node.outputs[0])
    return bool(fits) and node.op not in STRUCTURAL and step.inputs[0] in live


def _moved(body: Graph) -> dict[int, int]:
    """The loop values that are passed on from an earlier place, and those places."""
    names = [each.name for each in body.inputs]
    return {
        place: names.index(each.name)
        for place, each in enumerate(body.outputs)
        if each.name in names[:place]
    }


def _twin(graph: Graph, step: Step) -> Step | None:
    """An earlier step that makes a like tensor from the same inputs, with other attributes."""

    def key(step: Step) -> object:
        return step.node.op, step.inputs, list(map(str, step.node.outputs))

    if (
        step.node.op in STRUCTURAL
        or not step.inputs
        or "shape" in {each.type for each in step.node.outputs}
    ):
        return None
    earlier = graph.steps[: graph.steps.index(step)]
    return next(
        (each for each in earlier if key(each) == key(step) and each.node.attrs != step.node.attrs),
        None,
    )


@graph_fault("while_loop")
class BodyRunsBeforeTest(Machine):
    """A loop runs its body once before it tests the condition."""

    def loop(self, node: Node, values: list[Array]) -> list[Array]:
        return super().loop(node, self.iterate(node, values))


@graph_fault("while_loop")
class LoopReturnsOtherBuffer(Machine):
    """Loop values alternate between two buffers, and the same one is always returned."""

    def loop(self, node: Node, values: list[Array]) -> list[Array]:
        history = [values]
        while self.holds(node, history[-1]):
            history.append(self.iterate(node, history[-1]))
        return history[-2 if len(history) > 1 and len(history) % 2 else -1]


@graph_fault("while_loop")
class TripCountInAByte(Machine):
    """A loop ends after 255 iterations."""

    def loop(self, node: Node, values: list[Array]) -> list[Array]:
        for _ in range(255):
            if not self.holds(node, values):
                break
            values = self.iterate(node, values)
        return values


@graph_fault(
    "while_loop",
    _some_step(
        lambda _, step: step.node.op == "while_loop" and _moved(step.node.attrs["body_graph"])
    ),
)
class LoopValuesCopiedInTurn(Machine):
    """Loop values are updated one by one, so one that moves to a later place is already new."""

    def iterate(self, node: Node, values: list[Array]) -> list[Array]:
        results = super().iterate(node, values)
        for place, origin in _moved(node.attrs["body_graph"]).items():
            results[place] = results[origin]
        return results


@graph_fault("cond_if", modes="repeat")
class BranchChosenOnce(Machine):
    """A branch is chosen when it is first met, and kept."""

    def branch(self, node: Node, taken: bool, inputs: list[Array]) -> list[Array]:
        return super().branch(node, self.cache.setdefault(node, taken), inputs)


@graph_fault("cond_if", lambda top: any(node.op == "variable_write" for node in top.nodes()))
class BothBranchesRun(Machine):
    """Both branches run and one result is selected, so the other's writes take effect."""

    def branch(self, node: Node, taken: bool, inputs: list[Array]) -> list[Array]:
        results = [self.run(node.attrs[name], inputs) for name in ("else_graph", "then_graph")]
        return results[taken]


@graph_fault("variable")
class VariableResetEachCall(Machine):
    """A variable gets its initial value in every call."""

    def declare(self, name: str, initial: Array) -> None:
        self.variables[name] = initial


@graph_fault("variable")
class InitialValueIgnored(Machine):
    """A variable starts as zeros."""

    def initial(self, node: Node) -> Array:
        return np.zeros_like(super().initial(node))


@graph_fault("variable", modes="repeat")
class VariablesOutliveGraph(Machine):
    """Variables live in the backend, so a graph that is prepared again finds the old values."""

    def __init__(self, graph: Graph, shared: dict[Any, Any]) -> None:
        super().__init__(graph, shared)
        self.variables = shared.setdefault(graph, {})


@graph_fault("variable_write")
class ReadAliasesVariable(Machine):
    """A read returns the variable's own buffer, which a later write changes."""

    def write(self, name: str, value: Array) -> None:
        self.variables[name][...] = value


@graph_fault("graph", _some_step(_overwrites_live_input))
class LiveInputOverwritten(Machine):
    """A node runs in place over its first input, though that is still needed."""

    def step(self, graph: Graph, step: Step, tensors: _Tensors) -> list[Array]:
        results = super().step(graph, step, tensors)
        if _overwrites_live_input(graph, step):
            tensors[step.inputs[0]] = results[0]
        return results


@graph_fault(
    "graph", lambda top: any(each.name in step.inputs for each in top.outputs for step in top.steps)
)
class InnerOutputNotCopied(Machine):
    """An output that a later node also reads stays in the arena, and is not copied out."""

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        read = {name for step in self.graph.steps for name in step.inputs}
        pairs = zip(self.graph.outputs, outputs, strict=True)
        super().__call__(
            inputs, [array.copy() if each.name in read else array for each, array in pairs]
        )


@graph_fault("graph", _some_step(_twin))
class MergedDespiteAttributes(Machine):
    """Nodes with the same operator and inputs are merged, though their attributes differ."""

    def step(self, graph: Graph, step: Step, tensors: _Tensors) -> list[Array]:
        return super().step(graph, _twin(graph, step) or step, tensors)


@graph_fault("graph", _chain("transpose", "transpose"))
class TransposesFoldedBackwards(Machine):
    """Two transposes are folded with their permutations in the wrong order."""

    def step(self, graph: Graph, step: Step, tensors: _Tensors) -> list[Array]:
        if first := _after(graph, step, "transpose", "transpose"):
            x = tensors[first.inputs[0]].transpose(step.node.attrs["perms"])
            return [x.transpose(first.node.attrs["perms"]).reshape(step.node.outputs[0].shape)]
        return super().step(graph, step, tensors)


@graph_fault("graph", _chain("cast", "cast"))
class CastsFolded(Machine):
    """Two casts are folded into one, though the first loses bits."""

    def step(self, graph: Graph, step: Step, tensors: _Tensors) -> list[Array]:
        if first := _after(graph, step, "cast", "cast"):
            step = Step(replace(step.node, inputs=first.node.inputs), first.inputs, step.outputs)
        return super().step(graph, step, tensors)


@graph_fault("graph", _chain("rescale", "clamp"))
class FusedClampIsRelu(Machine):
    """A clamp that is fused into the rescale before it loses its upper bound."""

    def step(self, graph: Graph, step: Step, tensors: _Tensors) -> list[Array]:
        if _after(graph, step, "rescale", "clamp"):
            return [np.maximum(tensors[step.inputs[0]], step.node.attrs["min_val"])]
        return super().step(graph, step, tensors)


@graph_fault("graph", _chain("pad", "conv2d"))
class PadFoldedWhateverItsValue(Machine):
    """A pad is folded into the convolution after it, whatever value it pads with."""

    def step(self, graph: Graph, step: Step, tensors: _Tensors) -> list[Array]:
        if first := _after(graph, step, "pad", "conv2d"):
            x, padding, _ = (tensors[name] for name in first.inputs)
            (folded,) = self.compute(first.node, [x, padding, tensors[step.inputs[3]]])
            tensors = tensors | {step.inputs[0]: folded}
        return super().step(graph, step, tensors)
