"""A function as the kernel of one node."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tvcheck.backends.returned import store_returned
from tvcheck.functions.function import Function
from tvcheck.functions.libraries import Library
from tvcheck.functions.parameters import DTYPE, OUTPUTS
from tvcheck.results.outcome import OutcomeError
from tvcore import Node
from tvcore.model.types import Array, widen

# Libraries give indices as int64.
_INDICES = {("argmax", "output"), ("top_k", "indices")}


class FunctionKernel:
    """With `omits_outputs`, a function that may take its outputs has to return them."""

    def __init__(
        self, function: Function, library: Library, node: Node, omits_outputs: bool = False
    ) -> None:
        self._function, self._library, self._node = function, library, node
        self._binding = binding = function.binding(node)
        self._gives_outputs = binding.takes_outputs and not omits_outputs
        self._values = binding.node_values(node)
        if DTYPE in binding.taken:
            self._values[DTYPE] = library.dtype(node.outputs[0])
        self._forms = {each.name: each.form for each in binding.operator.inputs}
        self._overwritten = binding.sources.get(function.declaration.overwrites or "")

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        node, binding, library = self._node, self._binding, self._library
        values, lent = dict(self._values), []
        if self._function.takes_matrices:
            inputs, outputs = ([a[0] if a.ndim > 1 else a for a in s] for s in (inputs, outputs))
        for name, array in zip((each.name for each in node.inputs), inputs, strict=True):
            if self._forms[name] == "number":
                values[name] = widen(array).item()
            elif self._forms[name] == "shape":
                values[name] = tuple(array.tolist())
            elif name == self._overwritten:
                outputs[0][...] = array
                lent.append((name, outputs[0]))
            else:
                lent.append((name, array))
        if self._gives_outputs:
            lent += zip(binding.operator.outputs, outputs, strict=True)

        with library.lend([array for _, array in lent]) as tensors:
            for (name, _), tensor in zip(lent, tensors, strict=True):
                is_list = self._forms.get(name) == "list"
                values[name] = [*values.get(name, ()), tensor] if is_list else tensor
            if self._gives_outputs:
                values[OUTPUTS] = tuple(values[name] for name in binding.operator.outputs)
            with library.guard(outputs):
                returned = binding.call(self._function.declaration.function, values)
            in_place = self._overwritten and (
                returned is None or returned is values[self._overwritten]
            )
            if in_place:
                return None
            listed = returned if isinstance(returned, list | tuple) else [returned]
            if self._gives_outputs:
                # Most return their `out`, nothing, or something else than a result.
                pairs = zip(listed, values[OUTPUTS], strict=False)
                listed = [None if each is given else each for each, given in pairs]
            results = [library.fetch(each) for each in listed if returned is not None]
        if self._gives_outputs:
            return _check_returned(node, results, outputs)
        if len(results) == len(outputs):
            results = list(map(self._conventional, results, node.outputs, outputs))
        return store_returned(node, results, outputs)

    def _conventional(self, result: Any, operand: Any, output: Array) -> Any:
        """Bring a result to our form, where libraries have another as a rule."""
        if not isinstance(result, np.ndarray | np.generic):
            return result
        node = self._node
        if (node.op, operand.name) in _INDICES and result.dtype == np.int64:
            limits = np.iinfo(output.dtype)
            return result.clip(limits.min, limits.max).astype(output.dtype)
        if (
            node.op.startswith("reduce_")
            and result.ndim == output.ndim - 1
            and "axis" in node.attrs
        ):
            kept = np.expand_dims(result, node.attrs["axis"])
            return kept if kept.shape == output.shape else result
        return result


def _check_returned(node: Node, results: Sequence[Any], outputs: Sequence[Array]) -> None:
    """A caller would take a tensor like `out` for the result, so it must hold the same."""
    for operand, result, output in zip(node.outputs, results, outputs, strict=False):
        is_alike = isinstance(result, np.ndarray) and result.dtype == output.dtype
        # Along an axis of one element, a row's statistics have the output's shape too.
        is_alike = is_alike and result.shape == output.shape and 1 not in output.shape
        if is_alike and result.tobytes() != output.tobytes():
            problem = f"it returned other values than it wrote to {operand.name}"
            remedy = "write the result there, and return that tensor or nothing"
            raise OutcomeError("fail", f"{problem}; {remedy}", "shape")
