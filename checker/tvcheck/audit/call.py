"""What a fault sees: a node under short names, and one call of its kernel."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tvcheck.backends.cpu.registry import OPERATORS, keywords_for
from tvcore import Node
from tvcore.model.types import TYPES, Array, Shape


class NodeView:
    """A node under short names, called `n` in triggers. Its attributes read as fields: `n.pad`.

    `x`, `y` and `out` are the shapes of the first two inputs and of the first output.
    """

    def __init__(self, node: Node) -> None:
        self.node, self.op, self.count = node, node.op, len(node.inputs)

    def __getattr__(self, name: str) -> Any:
        return self.node.attrs[name]

    @property
    def x(self) -> Shape:
        return self.node.inputs[0].shape

    @property
    def y(self) -> Shape:
        return self.node.inputs[1].shape

    @property
    def out(self) -> Shape:
        return self.node.outputs[0].shape

    @property
    def size(self) -> int:
        return math.prod(self.out)

    @property
    def row(self) -> int:
        """The length of the output's last axis."""
        return self.out[-1] if self.out else 1

    @property
    def type(self) -> str:
        return self.node.inputs[0].type

    @property
    def out_type(self) -> str:
        return self.node.outputs[0].type

    @property
    def is_float(self) -> bool:
        return TYPES[self.type].is_float

    @property
    def taps(self) -> Shape:
        """The extents of a window."""
        if "kernel" in self.node.attrs:
            return tuple(self.kernel)
        return self.y[:2] if self.op == "depthwise_conv2d" else self.y[1:-1]

    @property
    def terms(self) -> int:
        """How many inputs are reduced to one output."""
        if "axis" in self.node.attrs:
            return int(self.x[self.axis])
        if self.op in ("matmul", "gemmlowp"):
            return self.x[-1]
        return math.prod(self.y[1:] if self.op in ("conv2d", "conv3d") else self.taps)

    def shape(self, index: int) -> Shape:
        return self.node.inputs[index].shape

    def constant(self, index: int) -> list[Any]:
        """Return an input's values, or an empty list if they come only at run time."""
        value = self.node.inputs[index].value
        return [] if value is None else list(value.ravel().tolist())

    def nonzero(self, index: int) -> bool:
        """Whether an input can hold anything but zeros."""
        return self.node.inputs[index].value is None or any(self.constant(index))


class Call(NodeView):
    """One call of a kernel. `own` lasts as long as the kernel, and `shared` as the backend."""

    def __init__(
        self,
        node: Node,
        inputs: Sequence[Array],
        outputs: Sequence[Array],
        own: dict[Any, Any],
        shared: dict[Any, Any],
    ) -> None:
        super().__init__(node)
        self.inputs, self.outputs, self.own, self.shared = inputs, outputs, own, shared
        # Copies that a fault may change, with floats as float32.
        self.arguments = [
            array.astype(np.float32 if TYPES[operand.type].is_float else array.dtype)
            for array, operand in zip(inputs, node.inputs, strict=True)
        ]

    @property
    def flat(self) -> Array:
        """The position of each output in row-major order."""
        return np.arange(self.size).reshape(self.out)

    def along(self, axis: int) -> Array:
        """Return the position of each output element along one axis."""
        return np.indices(self.out, sparse=True)[axis]

    def right(self, *leading: Array, **changes: Any) -> Any:
        """Compute the right result, optionally with other leading inputs or named changes.

        A change names an input or an attribute, or is `op` or `out_type`.
        """
        node = self.node
        arguments = [*leading, *self.arguments[len(leading) :]]
        for index, operand in enumerate(node.inputs):
            if operand.name in changes:
                arguments[index] = np.atleast_1d(changes.pop(operand.name))
        function = OPERATORS[changes.pop("op", node.op)]
        if "out_type" in changes:
            node = replace(node, outputs=(replace(node.outputs[0], type=changes.pop("out_type")),))
        result = function(*arguments, **keywords_for(function, node) | changes)
        return result if isinstance(result, tuple) else np.array(result)

    def store(self, result: Any, where: Any = True) -> None:
        results = result if isinstance(result, tuple) else (result,)
        for output, values in zip(self.outputs, results, strict=True):
            np.copyto(output, values, casting="unsafe", where=where)

    def skip(self, where: Array) -> None:
        """Store right results, but leave these outputs as they were."""
        self.store(self.right(), ~where)
