"""A prepared node: its operator's function, called on the checker's buffers."""

import re
from collections.abc import Callable, Sequence
from types import FunctionType

import torch
from torch import Tensor

from tvcheck.backends.torch.operators import bind
from tvcheck.backends.torch.settings import Settings
from tvcheck.backends.torch.tensors import dtype_of, mirrored, shared
from tvcore import Node
from tvcore.model.types import Array

# Most missing kernels raise NotImplementedError, but some a RuntimeError in these words.
_NO_KERNEL = re.compile(r"not implemented for '\w+'")


class Kernel:
    def __init__(self, settings: Settings, node: Node) -> None:
        self._device, call = settings.device, bind(node)
        if settings.compiles and node.op.startswith("quantized_"):
            raise NotImplementedError("torch.compile does not take quantised tensors")
        _decline_if_missing(call, node, self._device)
        self._call = _compiled(call) if settings.compiles else call

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        arrays = [*inputs, *outputs]
        if self._device.type == "cpu":
            self._call(*map(shared, arrays))
        else:
            with mirrored(arrays, self._device) as tensors:
                self._call(*tensors)


def _decline_if_missing(call: Callable[..., None], node: Node, device: torch.device) -> None:
    """Run the node on zeros, since PyTorch says that it has no kernel only when it is called."""
    tensors = [
        torch.zeros(operand.shape, dtype=dtype_of(operand.dtype), device=device)
        for operand in (*node.inputs, *node.outputs)
    ]
    try:
        call(*tensors)
    except RuntimeError as error:
        # Zeros may be to blame for another error, as in a division. If not, the data will raise it.
        if isinstance(error, NotImplementedError) or _NO_KERNEL.search(str(error)):
            raise NotImplementedError(str(error).partition(". ")[0]) from None


def _compiled(call: Callable[..., None]) -> Callable[..., None]:
    """Compile a node whole, so that no part of it can run eagerly."""

    def entry(*tensors: Tensor) -> None:
        call(*tensors)

    # PyTorch compiles one code object only a few times, so each node gets a copy of its own.
    own = FunctionType(entry.__code__.replace(), entry.__globals__, closure=entry.__closure__)
    compiled: Callable[..., None] = torch.compile(own, fullgraph=True, dynamic=False)
    return compiled
