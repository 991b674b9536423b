"""A vendor's backend, with a known fault in `matmul`. It uses most of the contract."""

import numpy as np

import tvcheck
from tvcore import Graph, Node, Operand, Step


def run(node, inputs):
    assert isinstance(node, Node)
    assert all(isinstance(each, Operand) for each in node.inputs)
    if node.op not in ("add", "scaled_sum"):
        raise NotImplementedError
    first, second = (each.astype(np.float64) for each in inputs)
    return (first + node.attrs.get("times", 1) * second).astype(node.outputs[0].dtype)


class Backend:
    modes = frozenset({"plain", "repeat", "concurrent", "strided", "views", "inplace", "validate"})
    precision = ("matmul=tf32",)
    takes = ({"op": ["add", "scaled_sum"]}, {"op": "matmul", "when": "A.shape[0] == 1"})

    def __init__(self, error="1"):
        self.error = float(error)

    def describe(self):
        return f"off by {self.error}"

    def layouts(self, node):
        return {"B": "N W C"} if node.op == "matmul" else {}

    def prepare(self, node):
        def kernel(inputs, outputs):
            where = tvcheck.allocation(outputs[0])
            assert (where.memory.dtype, where.strides) == (np.uint8, outputs[0].strides)
            assert where.offset >= 64
            if node.op == "matmul":
                assert (node.inputs[2].name, node.inputs[2].value.tolist()) == ("A_zp", [0])
                outputs[0][...] = inputs[0] @ inputs[1].swapaxes(1, 2) + self.error
            else:
                outputs[0][...] = run(node, inputs)

        return kernel

    def prepare_graph(self, graph):
        [step] = graph.steps
        assert (type(graph), type(step), step.inputs) == (Graph, Step, ("x", "x"))
        kernel = self.prepare(step.node)
        return lambda inputs, outputs: kernel(inputs * 2, outputs)

    def infer(self, node):
        if node.op != "scaled_sum":
            raise NotImplementedError
        first, second = (each.shape for each in node.inputs)
        if len(first) != len(second):
            raise ValueError("the ranks differ")
        return [np.broadcast_shapes(first, second)]

    def differences(self, node, inputs):
        yield {"reason": "none", "source": "none", "where": False, "within": 1, "output": 0}

    def attachments(self, node):
        return {"note.txt": node.op}
