"""Whole models: their inputs and outputs, and control flow."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper

from tvcore.formats.onnx import (  # noqa: F401 (they register)
    attention,
    elementwise,
    fused,
    layout,
    low_bit,
    quantized,
    tensor,
)
from tvcore.formats.onnx.builder import CONTRIB, Builder, Value, convert, converts, declared
from tvcore.model.interpreter import evaluate
from tvcore.model.node import Graph, Node, Operand
from tvcore.model.types import TYPES, Array


def to_model(
    subject: Node | Graph, for_runtime: bool = False, accuracy_level: int = 0
) -> onnx.ModelProto:
    """Build the ONNX model, or raise NotImplementedError with the reason why there is none.

    Constants are inside it, and `feeds` gives its inputs. Its outputs are those of `subject`, in
    their order, layout and storage type. `for_runtime` allows ONNX Runtime's own operators, and
    requantisation by a float scale, which is seldom exact. `accuracy_level` is MatMulNBits's.
    """
    b, inputs, values = Builder(for_runtime, accuracy_level), [], []
    for number, operand in enumerate(subject.inputs):
        TYPES[operand.type].code("onnx")
        if operand.value is None:
            values.append(Value(f"input_{number}", operand.dtype))
            inputs.append(declared(values[-1], operand.shape))
        else:
            values.append(b.constant(operand.value, operand.dtype))
    results = (
        _inline(b, subject, values) if isinstance(subject, Graph) else convert(b, subject, values)
    )
    graph = helper.make_graph(b.nodes, "main", inputs, _outputs(b, results, subject.outputs))
    _drop_unread(graph)
    opsets = [helper.make_opsetid("", b.opset), *[helper.make_opsetid(CONTRIB, 1)] * for_runtime]
    ir_version = helper.find_min_ir_version_for(opsets[:1])
    return helper.make_model(
        graph, opset_imports=opsets, ir_version=ir_version, producer_name="tvgen"
    )


def feeds(subject: Node | Graph, inputs: Sequence[Array]) -> dict[str, Array]:
    """Name the arrays that the model takes as inputs, given one for each operand."""
    return {
        f"input_{number}": array
        for number, (operand, array) in enumerate(zip(subject.inputs, inputs, strict=True))
        if operand.value is None
    }


def _drop_unread(graph: onnx.GraphProto) -> None:
    """Remove the nodes that nothing reads, such as zero points of 0, as runtimes warn of them."""

    def read(graph: onnx.GraphProto) -> set[str]:
        names = {output.name for output in graph.output}
        for node in graph.node:
            names.update(node.input, *(read(attribute.g) for attribute in node.attribute))
        return names

    wanted = read(graph)
    for place in reversed(range(len(graph.node))):
        if wanted.isdisjoint(graph.node[place].output):
            del graph.node[place]


def _outputs(
    b: Builder, values: Sequence[Value], operands: Sequence[Operand]
) -> list[onnx.ValueInfoProto]:
    """Declare a graph's outputs. ONNX wants each made by a node of that graph, and listed once."""
    free = {name for node in b.nodes for name in node.output}
    listed = []
    for value, operand in zip(values, operands, strict=True):
        own = value if value.name in free else b.op("Identity", value)
        listed.append(declared(own, operand.shape))
        free.discard(value.name)
    return listed


def _inline(b: Builder, graph: Graph, passed: Sequence[Value]) -> list[Value]:
    embedded = graph.inputs[len(passed) :]
    constants = [b.constant(operand.value, operand.dtype) for operand in embedded]
    return evaluate(graph, [*passed, *constants], lambda step, given: convert(b, step.node, given))


def _flow(
    b: Builder, node: Node, op: str, inputs: list[str], **graphs: onnx.GraphProto
) -> list[Value]:
    outputs = [b.fresh(operand.dtype) for operand in node.outputs]
    made = helper.make_node(op, inputs, [value.name for value in outputs])
    made.attribute.extend(helper.make_attribute(name, graph) for name, graph in graphs.items())
    b.nodes.append(made)
    return outputs


@converts("cond_if")
def _cond_if(b: Builder, node: Node, condition: Value, *inputs: Value) -> list[Value]:
    def branch(name: str) -> onnx.GraphProto:
        inner = b.nested()
        outputs = _outputs(inner, _inline(inner, node.attrs[f"{name}_graph"], inputs), node.outputs)
        return helper.make_graph(inner.nodes, name, [], outputs)

    return _flow(
        b, node, "If", [condition.name], then_branch=branch("then"), else_branch=branch("else")
    )


@converts("while_loop")
def _while_loop(b: Builder, node: Node, *inputs: Value) -> list[Value]:
    """Add a Loop. Its body gives the next condition, so the condition is before it and in it."""

    def condition(b: Builder, values: Sequence[Value]) -> Value:
        return b.reshape(_inline(b, node.attrs["cond_graph"], values)[0], ())

    inner = b.nested()
    counters = [declared(inner.fresh(dtype), ()) for dtype in (np.int64, np.bool_)]
    before = [inner.fresh(value.dtype) for value in inputs]
    after = _inline(inner, node.attrs["body_graph"], before)
    again = declared(condition(inner, after), ())
    outputs = [again, *_outputs(inner, after, node.outputs)]
    carried = [
        declared(value, operand.shape) for value, operand in zip(before, node.inputs, strict=True)
    ]
    body = helper.make_graph(inner.nodes, "body", counters + carried, outputs)
    names = ["", condition(b, inputs).name, *(value.name for value in inputs)]
    return _flow(b, node, "Loop", names, body=body)
