"""A prepared node: its operator's function, called on the checker's buffers."""

import re
from collections.abc import Callable, Sequence
from types import FunctionType

import torch
from torch import Tensor

from tvcheck.backends.torch.operators import bind
from tvcheck.backends.torch.settings import Settings
from tvcheck.backends.torch.tensors import dtype_of, lent
from tvcheck.results.outcome import OutcomeError, UnsupportedMode
from tvcore import Node
from tvcore.model.types import Array

# Most missing kernels raise NotImplementedError, but some a RuntimeError in these words.
_NO_KERNEL = re.compile(r"not implemented for '\w+'")


class _Declined(OutcomeError, NotImplementedError):
    """Declines a node in its first call, to the checker and to a reproducer alike."""


class Kernel:
    """PyTorch says that it has no kernel only when it is called.

    An eager node is not tried out beforehand, since that would hide a race in its first call.
    """

    def __init__(self, settings: Settings, node: Node) -> None:
        self._device, self._call = settings.device, bind(node)
        dtypes = [dtype_of(operand.dtype) for operand in (*node.inputs, *node.outputs)]
        if settings.compiles:
            if node.op.startswith("quantized_"):
                raise NotImplementedError("torch.compile does not take quantised tensors")
            self._decline_if_missing(node, dtypes)
            self._call = _compiled(self._call)

    def __call__(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        arrays = [*inputs, *outputs]
        try:
            with lent(arrays, self._device) as tensors:
                self._call(*tensors)
        except RuntimeError as error:
            if not (reason := _lack(error)):
                raise
            if all(array.flags.c_contiguous for array in arrays):
                raise _Declined("unsupported", reason) from None
            # It may have a kernel for one layout and none for another, as with `flip` of fp8.
            raise UnsupportedMode(reason) from None

    def _decline_if_missing(self, node: Node, dtypes: Sequence[torch.dtype]) -> None:
        """Run the node eagerly on zeros, since the compiler would reword the error."""
        pairs = zip((*node.inputs, *node.outputs), dtypes, strict=True)
        tensors = [torch.zeros(o.shape, dtype=dtype, device=self._device) for o, dtype in pairs]
        try:
            self._call(*tensors)
        except RuntimeError as error:
            # Zeros may be to blame for another error, as in a division. If not, the data raises it.
            if reason := _lack(error):
                raise NotImplementedError(reason) from None


def _lack(error: RuntimeError) -> str:
    """What PyTorch has no kernel or form for, if that is what the error says."""
    if isinstance(error, NotImplementedError) or _NO_KERNEL.search(str(error)):
        return str(error).partition(". ")[0] or "PyTorch has no kernel"
    return ""


def _compiled(call: Callable[..., None]) -> Callable[..., None]:
    """Compile a node whole, so that no part of it can run eagerly."""

    def entry(*tensors: Tensor) -> None:
        call(*tensors)

    # PyTorch compiles one code object only a few times, so each node gets a copy of its own.
    own = FunctionType(entry.__code__.replace(), entry.__globals__, closure=entry.__closure__)
    compiled: Callable[..., None] = torch.compile(own, fullgraph=True, dynamic=False)
    return compiled
