"""What to run for a node, as plain values. Nothing here touches a device."""

from dataclasses import dataclass

TILE = 8
# One size for all kernels: PoCL compiles a kernel again for each local size that it meets.
GROUP_SIZE = TILE * TILE
MAX_RANK = 6


@dataclass(frozen=True)
class Tensor:
    """An operand, counted through the inputs and then the outputs.

    It fills two parameters of a kernel: a pointer and its `Rows`.
    """

    index: int


@dataclass(frozen=True)
class Scratch:
    """A buffer that lives for one call, shared by the launches that name it.

    With an `error`, the call raises that as a ValueError if any byte ends up other than zero.
    """

    contents: bytes
    error: str = ""


# Numbers are passed as 32-bit int and float, and a tuple as a struct of ints.
Argument = Tensor | Scratch | int | float | tuple[int, ...]


@dataclass(frozen=True)
class Launch:
    """One run of a kernel, over at least `items` work items."""

    entry: str
    items: int
    arguments: tuple[Argument, ...]

    @property
    def global_size(self) -> int:
        return -(-self.items // GROUP_SIZE) * GROUP_SIZE


@dataclass(frozen=True)
class Program:
    """OpenCL source text, and the launches of its kernels in order."""

    source: str
    launches: tuple[Launch, ...]
