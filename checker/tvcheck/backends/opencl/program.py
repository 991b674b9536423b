"""What to run for a node, as plain values. Nothing here touches a device."""

from dataclasses import dataclass, replace

TILE = 8
# Work groups come in few sizes, since PoCL compiles a kernel again for each that it meets.
# Every device must offer this one.
GROUP_SIZE = TILE * TILE
# For kernels that give a row to each work group. They work at any power of two between these.
SMALLEST_GROUP, LARGEST_GROUP = 16, 128
# The keys that attention's work groups take at a time, and the columns of values that they hold.
KEY_TILE, VALUE_TILE = 32, 256
MAX_RANK = 6
# The float weights of block_matmul, each with the type of its scales. Each pair has a kernel.
BLOCK_FORMATS = (
    ("float4_e2m1", "float8_e8m0"),
    ("float4_e2m1", "float8_e4m3"),
    ("float8_e4m3", "float8_e8m0"),
    ("float8_e4m3", "float32"),
)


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
    group_size: int = GROUP_SIZE

    @property
    def global_size(self) -> int:
        return -(-self.items // self.group_size) * self.group_size

    def within(self, limit: int) -> "Launch":
        """Return a launch of as many work groups, of GROUP_SIZE if these exceed `limit`."""
        if self.group_size <= max(limit, GROUP_SIZE):
            return self
        groups = self.global_size // self.group_size
        return replace(self, items=groups * GROUP_SIZE, group_size=GROUP_SIZE)


@dataclass(frozen=True)
class Program:
    """OpenCL source text, and the launches of its kernels in order."""

    source: str
    launches: tuple[Launch, ...]
