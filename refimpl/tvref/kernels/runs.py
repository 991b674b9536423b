"""Copying runs of bytes between addresses, inside a kernel. Importing this imports Numba."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LINE = 64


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
def stream_line(_: Any, target: Any, source: Any) -> Any:
    """Copy a line to an aligned address, past the cache. `end_streams` must follow."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        line = ir.VectorType(ir.IntType(64), LINE // 8).as_pointer()
        to, origin = (builder.inttoptr(value, line) for value in values)
        store = builder.store(builder.load(origin, align=1), to, align=LINE)
        store.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))

    return types.void(types.intp, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def end_streams(_: Any) -> Any:
    """Let other threads see the streamed lines."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.fence("seq_cst")

    return types.void(), generate
