"""Guards and poison for the tensors that a PyTorch function allocates for itself.

A launcher starts with `torch.empty_like(x)` as a rule. Without these, a store past its end would
go unseen, and an element that it leaves out could still hold the right result of an earlier call.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from tvcheck.backends.torch.tensors import dtype_of, shared, synchronise
from tvcheck.results.outcome import OutcomeError
from tvcore.errors import count
from tvcore.model.types import Array

_EMPTY = {torch.empty, torch.empty_like, torch.empty_strided, Tensor.new_empty}
_FILLED = {
    *(torch.zeros, torch.zeros_like, Tensor.new_zeros),
    *(torch.full, torch.full_like, Tensor.new_full),
}
# A block that lacks its mask reaches far, and must not harm the heap before it is seen.
_GUARD = 16384
# All bits set are NaN in each float type.
_FILL = 0xFF
_MOST_GUARDED = 64


class GuardedAllocations(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, device: torch.device, outputs: Sequence[Array]) -> None:
        super().__init__()
        self._device, self._outputs = device, outputs
        # For each tensor, its bytes with both guards, and words for it.
        self._guarded: list[tuple[Tensor, str]] = []

    @contextmanager
    def watching(self) -> Iterator[None]:
        with self:
            yield
        synchronise(self._device)
        for memory, name in self._guarded:
            _check(memory, name)

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        made = func(*args, **(kwargs or {}))
        if torch.compiler.is_compiling() or not (func in _EMPTY or func in _FILLED):
            return made
        is_plain = type(made) is Tensor and made.layout == torch.strided and made.numel()
        is_ours = made.device.type == self._device.type and len(self._guarded) < _MOST_GUARDED
        is_special = made.requires_grad or made.is_quantized or made.is_complex()
        if (
            is_plain
            and is_ours
            and not is_special
            and not {"out", "pin_memory"} & {*(kwargs or ())}
        ):
            return self._with_guards(made, func)
        return made

    def _with_guards(self, made: Tensor, func: Callable[..., Any]) -> Tensor:
        size = made.untyped_storage().nbytes()
        memory = torch.full([size + 2 * _GUARD], _FILL, dtype=torch.uint8, device=made.device)
        # With a storage of its own, it has the offset 0, as any new tensor has.
        storage = memory.untyped_storage()[_GUARD : _GUARD + size]
        tensor = made.new_empty(0).set_(storage, 0, made.shape, made.stride())
        if func in _FILLED:
            tensor.copy_(made)
        elif made.is_contiguous():
            for output in self._outputs:
                if (output.size, dtype_of(output.dtype)) == (made.numel(), made.dtype):
                    tensor.copy_(shared(output).reshape(made.shape))
                    break
        self._guarded.append((memory, f"the tensor from {func.__name__}"))
        return tensor


def _check(memory: Tensor, name: str) -> None:
    before, after = memory[:_GUARD].cpu().numpy(), memory[-_GUARD:].cpu().numpy()
    for word, guard, place in (
        ("underrun", before[::-1], "before"),
        ("overrun", after, "past the end of"),
    ):
        if (changed := (guard != _FILL).nonzero()[0]).size:
            message = (
                f"{count(changed.size, 'byte')} changed, up to {changed[-1] + 1} {place} {name}"
            )
            raise OutcomeError("fail", f"{word}: {message}", "overrun")
