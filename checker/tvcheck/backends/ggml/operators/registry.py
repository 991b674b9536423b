"""The table of operators, and how a node's operands reach an operator's function.

A function gets the graph and then the inputs, as arrays. By keyword it gets those of these that it
names: an attribute; `out`, the first output; `node`; and the option `flash`. It returns a tensor
for each output, with the right elements in order; if its type or layout is not the output's, ggml
copies it. It raises NotImplementedError for a form that ggml lacks, whatever the data.

Where ggml's result is always float32, as in a product, so are its activations. There ggml widens
them first, keeps the weights in their own type, and rounds the result at the end.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tvcheck.backends.ggml.graph import Graph, require
from tvcore import Node
from tvcore.model.types import TYPES, Array

Operator = Callable[..., Any]
_F = TypeVar("_F", bound=Operator)

OPERATORS: dict[str, Operator] = {}
# These take integers too. ggml has those for indices, and does no arithmetic in them.
_MOVERS: set[str] = set()


def operator(function: _F) -> _F:
    """Register an operator on floats under its function's name, less a trailing underscore."""
    OPERATORS[function.__name__.rstrip("_")] = function
    return function


def mover(function: _F) -> _F:
    """Register an operator that only moves or converts elements."""
    _MOVERS.add(function.__name__.rstrip("_"))
    return operator(function)


def bind(node: Node, flash: bool) -> Callable[[Graph, Sequence[Array], Sequence[Array]], None]:
    """Return a function that adds the node to a graph, given its inputs and outputs."""
    require(node.op in OPERATORS, f"operator for {node.op}")
    first = node.inputs[0].type
    require(node.op in _MOVERS or TYPES[first].is_float, f"arithmetic in {first}")
    require(not TYPES[first].is_narrow, f"type {first}")
    for operand in node.inputs:
        require(operand.type != "shape" or operand.value is not None, "shape that is computed")
    function = OPERATORS[node.op]
    named = inspect.getfullargspec(function).kwonlyargs

    def build(graph: Graph, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        offered = node.attrs | {"out": outputs[0], "node": node, "flash": flash}
        returned = function(
            graph, *inputs, **{key: offered[key] for key in named if key in offered}
        )
        results = returned if isinstance(returned, tuple) else (returned,)
        for result, output in zip(results, outputs, strict=True):
            graph.store(result, output)

    return build
