"""Copying runs of bytes between addresses, inside a kernel. Importing this imports Numba."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LINE = 64
# The sizes of an element, in bytes.
WIDTHS = (1, 2, 4, 8)


def shuffled(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    """Emit the vector of some lanes of two others, whose lanes are numbered in one run."""
    mask = ir.VectorType(ir.IntType(32), len(lanes))(list(lanes))
    return builder.shuffle_vector(first, second, mask)


def emit_prefetch(builder: Any, address: Any) -> None:
    """Emit a request for the line at an address, which need not be valid."""
    byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
    signature = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [builder.inttoptr(address, byte), *map(word, (0, 2, 1))])


@intrinsic  # type: ignore[untyped-decorator]
def copy_line(_: Any, target: Any, source: Any, ahead: Any) -> Any:
    """Copy a line, and ask for the one at `ahead`: the CPU does not foresee short runs."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emit_prefetch(builder, values[2])
        line = ir.VectorType(ir.IntType(64), LINE // 8).as_pointer()
        to, origin = (builder.inttoptr(value, line) for value in values[:2])
        builder.store(builder.load(origin, align=1), to, align=1)

    return types.void(*[types.intp] * 3), generate


@intrinsic  # type: ignore[untyped-decorator]
def copy_runs(
    _: Any, target: Any, target_pitch: Any, source: Any, source_pitch: Any, size: Any, count: Any
) -> Any:
    """Copy `count` runs of `size` bytes between two addresses."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(base: Any, pitch: Any, index: Any) -> Any:
            at = builder.add(base, builder.mul(pitch, index))
            return builder.inttoptr(at, ir.IntType(8).as_pointer())

        def loop(block: Any, length: Any) -> None:
            builder.position_at_end(block)
            with cgutils.for_range(builder, values[5]) as run:
                ends = (address(values[at], values[at + 1], run.index) for at in (0, 2))
                cgutils.raw_memcpy(builder, *ends, length, 1)
            builder.branch(end)

        general, end = builder.append_basic_block(), builder.append_basic_block()
        switch = builder.switch(values[4], general)
        # A copy of a fixed size is a move or two, where any other is a call.
        for fixed in map(values[4].type, (1, 2, 4, 8, 16, LINE)):
            block = builder.append_basic_block()
            switch.add_case(fixed, block)
            loop(block, fixed)
        loop(general, values[4])
        builder.position_at_end(end)

    return types.void(*[types.intp] * 6), generate


@intrinsic  # type: ignore[untyped-decorator]
def end_streams(_: Any) -> Any:
    """Let other threads see the streamed lines."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.fence("seq_cst")

    return types.void(), generate
