"""Facts about a graph: what it holds, and what a compiler may be tempted to do with it."""

from tvcheck.diagnosis.terms import Pairs
from tvcore import Graph


def wiring(graph: Graph) -> Pairs:
    yield "graph", graph.name
    yield from ((f"has {node.op}", True) for node in graph.nodes())
    makers = {name: step.node.op for step in graph.steps for name in step.outputs}
    reads = [(name, step.node.op) for step in graph.steps for name in step.inputs]
    yield from ((f"{makers[name]} feeds {op}", True) for name, op in reads if name in makers)
    names = [name for name, _ in reads]
    yield "a tensor is read twice", len(set(names)) < len(names)
    yield "a node's result is read twice", any(names.count(name) > 1 for name in makers)
    yield "an output is also read", any(each.name in names for each in graph.outputs)
    yield (
        "a node reads one tensor twice",
        any(len(set(step.inputs)) < len(step.inputs) for step in graph.steps),
    )
    calls = [(step.node.op, *step.inputs) for step in graph.steps if step.inputs]
    yield "two like nodes have the same inputs", len(set(calls)) < len(calls)
    constants = {each.name for each in graph.inputs if each.value is not None}
    yield "a node has only constant inputs", any(constants.issuperset(each[1:]) for each in calls)
