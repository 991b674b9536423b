"""What a wrong kernel is, and how one is made from a fault."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import ml_dtypes
import numpy as np

# NumPy's stubs know nothing of bfloat16, and lose the type in most arithmetic.
Array = Any
Attrs = dict[str, Any]
Case = tuple[list[np.ndarray[Any, Any]], Attrs]
Run = Callable[[list[np.ndarray[Any, Any]], Attrs], list[np.ndarray[Any, Any]]]

F32: np.dtype[Any] = np.dtype(np.float32)
F16: np.dtype[Any] = np.dtype(np.float16)
BF16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
I32: np.dtype[Any] = np.dtype(np.int32)
GRID_LIMIT = 65535  # The most blocks along a GPU grid's second or third axis.


@dataclass(frozen=True)
class WrongKernel:
    name: str
    op: str
    what: str
    source: str
    run: Run
    witness: Callable[[], Case]
    # Whether the faulty code runs on a call. If not, `run` gives the unfaulted result.
    triggers: Callable[[list[Array], Attrs], bool]


class Call(ABC):
    """One call of an operator, with its operands laid out for computing."""

    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        self.inputs = inputs
        self.attrs = attrs
        self.dtype: np.dtype[Any] = inputs[0].dtype
        self.shape: tuple[int, ...] = inputs[0].shape
        self.half: bool = self.dtype.itemsize == 2

    @abstractmethod
    def right(self) -> Array:
        """The right result, before `outputs` shapes and rounds it."""

    def outputs(self, result: Array) -> list[Array]:
        return [np.asarray(result).reshape(self.shape).astype(self.dtype)]


class Rows(Call):
    """A call whose input is seen as rows of `n` along its axis, by default the last."""

    def __init__(self, inputs: list[Array], attrs: Attrs) -> None:
        super().__init__(inputs, attrs)
        self.axis: int = attrs.get("axis", len(self.shape) - 1)
        self.n = self.shape[self.axis]
        self.outer = math.prod(self.shape[: self.axis])
        self.inner = math.prod(self.shape[self.axis + 1 :])
        self.rows = self.outer * self.inner

    @cached_property
    def x(self) -> Array:
        moved = np.moveaxis(self.inputs[0], self.axis, -1)
        return moved.astype(I32 if self.dtype == I32 else F32, order="C").reshape(self.rows, self.n)

    def outputs(self, result: Array) -> list[Array]:
        length = result.shape[-1]
        blocks = result.reshape(self.outer, self.inner, length).swapaxes(1, 2)
        shape = (*self.shape[: self.axis], length, *self.shape[self.axis + 1 :])
        return [blocks.reshape(shape).astype(self.dtype, order="C")]


C = TypeVar("C", bound=Call)


class Family(Generic[C]):
    """An operator's right kernel, and wrong ones made from it."""

    def __init__(self, op: str, call: Callable[[list[Array], Attrs], C]) -> None:
        self.op = op
        self.call = call
        self.kernels: list[WrongKernel] = []

    def unfaulted(self, inputs: list[Array], attrs: Attrs) -> list[Array]:
        with np.errstate(all="ignore"):
            call = self.call(inputs, attrs)
            return call.outputs(call.right())

    def fault(
        self, source: str, witness: Callable[[], Case]
    ) -> Callable[[Callable[[C], Array | None]], WrongKernel]:
        """Registers a function that gives a wrong result, or None if its trigger does not hold.

        The function's name and docstring become the kernel's `name` and `what`.
        """

        def register(faulty: Callable[[C], Array | None]) -> WrongKernel:
            def run(inputs: list[Array], attrs: Attrs) -> list[Array]:
                with np.errstate(all="ignore"):
                    call = self.call(inputs, attrs)
                    result = faulty(call) if all(each.size for each in inputs) else None
                    return call.outputs(call.right() if result is None else result)

            def triggers(inputs: list[Array], attrs: Attrs) -> bool:
                with np.errstate(all="ignore"):
                    is_empty = not all(each.size for each in inputs)
                    return not is_empty and faulty(self.call(inputs, attrs)) is not None

            name = f"{self.op}_{faulty.__name__}"
            what = faulty.__doc__ or ""
            kernel = WrongKernel(name, self.op, what, source, run, witness, triggers)
            self.kernels.append(kernel)
            return kernel

        return register
