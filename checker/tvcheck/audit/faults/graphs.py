"""Faults in running whole graphs: control flow, variables, buffer reuse and rewrites."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tvcheck.audit.fault import graph_fault
from tvcheck.audit.interpreter import Interpreter
from tvcore import Graph, Node, Step
from tvcore.model.interpreter import STRUCTURAL
from tvcore.model.types import Array

_Tensors = dict[str, Array]


def _graphs(top: Graph) -> Iterator[Graph]:
    yield top
    for node in top.nodes():
        yield from (value for value in node.attrs.values() if isinstance(value, Graph))


def _some_step(test: Callable[[Graph, Step], object]) -> Callable[[Graph], bool]:
    return lambda top: any(test(graph, step) for graph in _graphs(top) for step in graph.steps)


def _producer(graph: Graph, step: Step, first: str, second: str) -> Step | None:
    """If `step` is a `second` whose first input comes from a `first`, return that step."""
    makers = (
        other
        for other in graph.steps
        if step.inputs[:1] == other.outputs and other.node.op == first
    )
    return next(makers, None) if step.node.op == second else None


def _chain(first: str, second: str) -> Callable[[Graph], bool]:
    return _some_step(lambda graph, step: _producer(graph, step, first, second))


def _overwrites_live_input(graph: Graph, step: Step) -> bool:
    node, later = step.node, graph.steps[graph.steps.index(step) + 1 :]
    live = {name for other in later for name in other.inputs} | {
        output.name for output in graph.outputs
    }
    fits = node.inputs and node.outputs and str(node.inputs[0]) == str(node.outputs[0])
    return bool(fits) and node.op not in STRUCTURAL and step.inputs[0] in live


def _moved_values(body: Graph) -> dict[int, int]:
    """Map each loop value that is passed on from an earlier position to that position."""
    names = [operand.name for operand in body.inputs]
    return {
        place: names.index(operand.name)
        for place, operand in enumerate(body.outputs)
        if operand.name in names[:place]
    }


def _duplicate_of(graph: Graph, step: Step) -> Step | None:
    """Find an earlier step with the same operator, inputs and types, but other attributes."""

    def key(step: Step) -> object:
        return step.node.op, step.inputs, list(map(str, step.node.outputs))

    if (
        step.node.op in STRUCTURAL
        or not step.inputs
        or "shape" in {output.type for output in step.node.outputs}
    ):
        return None
    earlier = graph.steps[: graph.steps.index(step)]
    return next(
        (
            other
            for other in earlier
            if key(other) == key(step) and other.node.attrs != step.node.attrs
        ),
        None,
    )


@graph_fault("while_loop")
class BodyRunsBeforeTest(Interpreter):
    """A loop runs its body once before it tests the condition."""

    def loop(self, node: Node, values: list[Array]) -> list[Array]:
        return super().loop(node, self.iterate(node, values))


@graph_fault("while_loop")
class LoopReturnsOtherBuffer(Interpreter):
    """Loop values alternate between two buffers, and the same one is always returned."""

    def loop(self, node: Node, values: list[Array]) -> list[Array]:
        history = [values]
        while self.holds(node, history[-1]):
            history.append(self.iterate(node, history[-1]))
        return history[-2 if len(history) > 1 and len(history) % 2 else -1]


@graph_fault("while_loop")
class TripCountInAByte(Interpreter):
    """A loop ends after 255 iterations."""

    most_trips = 255


@graph_fault(
    "while_loop",
    _some_step(
        lambda _, step: (
            step.node.op == "while_loop" and _moved_values(step.node.attrs["body_graph"])
        )
    ),
)
class LoopValuesCopiedInTurn(Interpreter):
    """Loop values are updated one by one, so one that moves to a later place is already new."""

    def iterate(self, node: Node, values: list[Array]) -> list[Array]:
        results = super().iterate(node, values)
        for place, origin in _moved_values(node.attrs["body_graph"]).items():
            results[place] = results[origin]
        return results


@graph_fault("cond_if", modes="repeat")
class BranchChosenOnce(Interpreter):
    """A branch is chosen when it is first met, and kept."""

    def branch(self, node: Node, taken: bool, inputs: list[Array]) -> list[Array]:
        return super().branch(node, self.cache.setdefault(node, taken), inputs)


@graph_fault("cond_if", lambda top: any(node.op == "variable_write" for node in top.nodes()))
class BothBranchesRun(Interpreter):
    """Both branches run and one result is selected, so the other's writes take effect."""

    def branch(self, node: Node, taken: bool, inputs: list[Array]) -> list[Array]:
        results = [self.run(node.attrs[name], inputs) for name in ("else_graph", "then_graph")]
        return results[taken]


@graph_fault("variable")
class VariableResetEachCall(Interpreter):
    """A variable gets its initial value in every call."""

    def declare(self, name: str, initial: Array) -> None:
        self.variables[name] = initial


@graph_fault("variable")
class InitialValueIgnored(Interpreter):
    """A variable starts as zeros."""

    def initial(self, node: Node) -> Array:
        return np.zeros_like(super().initial(node))


@graph_fault("variable", modes="repeat")
class VariablesOutliveGraph(Interpreter):
    """Variables live in the backend, so a graph that is prepared again finds the old values."""

    def __init__(self, graph: Graph, shared: dict[Any, Any]) -> None:
        super().__init__(graph, shared)
        self.variables = shared.setdefault(graph, {})


@graph_fault("variable_write")
class ReadAliasesVariable(Interpreter):
    """A read returns the variable's own buffer, which a later write changes."""

    def write(self, name: str, value: Array) -> None:
        self.variables[name][...] = value


@graph_fault("graph", _some_step(_overwrites_live_input))
class LiveInputOverwritten(Interpreter):
    """A node runs in place over its first input, though that is still needed."""

    def step(self, graph: Graph, step: Step, tensors: _Tensors) -> list[Array]:
        results = super().step(graph, step, tensors)
        if _overwrites_live_input(graph, step):
            tensors[step.inputs[0]] = results[0]
        return results


@graph_fault(
    "graph",
    lambda top: any(output.name in step.inputs for output in top.outputs for step in top.steps),
)
class InnerOutputNotCopied(Interpreter):
    """An output that a later node also reads stays in the arena, and is not copied out."""

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        read = {name for step in self.graph.steps for name in step.inputs}
        pairs = zip(self.graph.outputs, outputs, strict=True)
        super().__call__(
            inputs, [array.copy() if output.name in read else array for output, array in pairs]
        )


@graph_fault("graph", _some_step(_duplicate_of))
class MergedDespiteAttributes(Interpreter):
    """Nodes with the same operator and inputs are merged, though their attributes differ."""

    def step(self, graph: Graph, step: Step, tensors: _Tensors) -> list[Array]:
        return super().step(graph, _duplicate_of(graph, step) or step, tensors)


@graph_fault("graph", _chain("transpose", "transpose"))
class TransposesFoldedBackwards(Interpreter):
    """Two transposes are folded with their permutations in the wrong order."""

    def step(self, graph: Graph, step: Step, tensors: _Tensors) -> list[Array]:
        if first := _producer(graph, step, "transpose", "transpose"):
            x = tensors[first.inputs[0]].transpose(step.node.attrs["perms"])
            return [x.transpose(first.node.attrs["perms"]).reshape(step.node.outputs[0].shape)]
        return super().step(graph, step, tensors)


@graph_fault("graph", _chain("cast", "cast"))
class CastsFolded(Interpreter):
    """Two casts are folded into one, though the first loses bits."""

    def step(self, graph: Graph, step: Step, tensors: _Tensors) -> list[Array]:
        if first := _producer(graph, step, "cast", "cast"):
            step = Step(replace(step.node, inputs=first.node.inputs), first.inputs, step.outputs)
        return super().step(graph, step, tensors)


@graph_fault("graph", _chain("rescale", "clamp"))
class FusedClampIsRelu(Interpreter):
    """A clamp that is fused into the rescale before it loses its upper bound."""

    def step(self, graph: Graph, step: Step, tensors: _Tensors) -> list[Array]:
        if _producer(graph, step, "rescale", "clamp"):
            return [np.maximum(tensors[step.inputs[0]], step.node.attrs["min_val"])]
        return super().step(graph, step, tensors)


@graph_fault("graph", _chain("pad", "conv2d"))
class PadFoldedWhateverItsValue(Interpreter):
    """A pad is folded into the convolution after it, whatever value it pads with."""

    def step(self, graph: Graph, step: Step, tensors: _Tensors) -> list[Array]:
        if first := _producer(graph, step, "pad", "conv2d"):
            x, padding, _ = (tensors[name] for name in first.inputs)
            (folded,) = self.compute(first.node, [x, padding, tensors[step.inputs[3]]])
            tensors = tensors | {step.inputs[0]: folded}
        return super().step(graph, step, tensors)
