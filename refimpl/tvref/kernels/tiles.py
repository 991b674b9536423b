"""The vector code of a matrix product, between addresses. Importing this imports Numba."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from tvref.kernels.runs import LINE, emit_prefetch, shuffled

# Numba's cache is keyed by the same description of the CPU, so a cached kernel has the same tile.
_TRIPLE, _, _NAMES = cpu_target.target_context.codegen().magic_tuple()
_FEATURES = frozenset(_NAMES.split(","))
IS_X86: bool = _TRIPLE.startswith("x86")


def _tile_row() -> tuple[int, int]:
    """Find the bytes of a register, and how many in each row of a tile leave some for A and B."""
    if "+avx512f" in _FEATURES:
        return 64, 4  # The tile takes 24 of 32 registers.
    if "+avx" in _FEATURES:
        return 32, 2  # 12 of 16.
    return 16, 2 if IS_X86 else 4  # SSE: 12 of 16. NEON: 24 of 32.


_REGISTER_BYTES, _REGISTERS = _tile_row()
_HAS_BYTE_DOT = {64: "+avx512vnni", 32: "+avxvnni"}.get(_REGISTER_BYTES) in _FEATURES
TILE_ROWS, TILE_BYTES = 6, _REGISTERS * _REGISTER_BYTES

_INDEX, _INT32, _INT16, _BYTE = map(ir.IntType, (64, 32, 16, 8))


def _pointer(builder: Any, address: Any, type: Any, offset: int = 0) -> Any:
    return builder.inttoptr(builder.add(address, _INDEX(offset)), type.as_pointer())


def _spread(builder: Any, value: Any, count: int) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INT32(0))
    return shuffled(builder, vector, vector, [0] * count)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _load(builder: Any, address: Any, available: Any, padding: Any) -> Any:
    """Load a vector like `padding`, which supplies what lies past `available` elements."""
    vector, spare = padding.type, cgutils.alloca_once(builder, padding.type)
    origin = _pointer(builder, address, vector)
    is_short = builder.icmp_signed("<", available, _INDEX(vector.count))
    with builder.if_then(is_short, likely=False):
        builder.store(padding, spare)
        count = builder.select(builder.icmp_signed("<", available, _INDEX(0)), _INDEX(0), available)
        size = {ir.DoubleType(): 8, ir.FloatType(): 4, _BYTE: 1}[vector.element]
        cgutils.raw_memcpy(builder, spare, origin, count, size)
    return builder.load(builder.select(is_short, spare, origin), align=1)


@intrinsic  # type: ignore[untyped-decorator]
def pack_floats(_: Any, target: Any, source: Any, available: Any, size: Any) -> Any:
    """Fill a tile's width with float64, from floats of `size` bytes and then zeros."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        wide = ir.VectorType(ir.DoubleType(), TILE_BYTES // 8)
        to, source, count = _pointer(builder, values[0], wide), values[1], values[2]
        with builder.if_else(builder.icmp_signed("==", values[3], _INDEX(8))) as (then, otherwise):
            with then:
                builder.store(_load(builder, source, count, wide(None)), to, align=8)
            with otherwise:
                row = _load(builder, source, count, ir.VectorType(ir.FloatType(), wide.count)(None))
                builder.store(builder.fpext(row, wide), to, align=8)

    return types.void(*[types.intp] * 4), generate


def _load_flipped(builder: Any, address: Any, available: Any, flip: Any, count: int) -> Any:
    mask = _spread(builder, builder.trunc(flip, _BYTE), count)
    return builder.xor(_load(builder, address, available, mask), mask)


@intrinsic  # type: ignore[untyped-decorator]
def pack_bytes(_: Any, target: Any, source: Any, available: Any, flip: Any) -> Any:
    """Fill a cache line with bytes whose bits `flip` are flipped, and then zeros."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        row = _load_flipped(builder, values[1], values[2], values[3], LINE)
        builder.store(row, _pointer(builder, values[0], row.type), align=1)

    return types.void(*[types.intp] * 4), generate


@intrinsic  # type: ignore[untyped-decorator]
def pack_quads(
    _: Any, target: Any, source: Any, pitch: Any, rows: Any, available: Any, flip: Any
) -> Any:
    """Fill a tile's width with words, each of one column's bytes in four rows, as `pack_bytes`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lanes, loaded = TILE_BYTES // 4, []
        for row in map(_INDEX, range(4)):
            address = builder.add(values[1], builder.mul(row, values[2]))
            count = builder.select(builder.icmp_signed("<", row, values[3]), values[4], _INDEX(0))
            loaded.append(_load_flipped(builder, address, count, values[5], lanes))
        halves = [shuffled(builder, loaded[i], loaded[i + 1], range(2 * lanes)) for i in (0, 2)]
        order = [row * lanes + lane for lane in range(lanes) for row in range(4)]
        words = shuffled(builder, halves[0], halves[1], order)
        builder.store(words, _pointer(builder, values[0], words.type), align=1)

    return types.void(*[types.intp] * 6), generate


def _add_byte_products(builder: Any, total: Any, unsigned: Any, signed: Any) -> Any:
    """Emit the sum of `total` and, in each word, the four products of bytes."""
    if _HAS_BYTE_DOT:
        name = f"llvm.x86.avx512.vpdpbusd.{8 * _REGISTER_BYTES}"
        return _call(builder, name, total.type, total, unsigned, signed)
    # The high bytes and then the low ones, as pairs of int16, which every x86 multiplies at once.
    count = 2 * total.type.count
    narrow, wide = ir.VectorType(_INT16, count), ir.VectorType(_INT32, count)
    eight = narrow([8] * count)
    for shift in (narrow(None), eight):
        left, right = (builder.shl(builder.bitcast(v, narrow), shift) for v in (unsigned, signed))
        factors = builder.lshr(left, eight), builder.ashr(right, eight)
        products = builder.mul(*(builder.sext(factor, wide) for factor in factors))
        halves = (shuffled(builder, products, products, range(at, count, 2)) for at in (0, 1))
        total = builder.add(total, builder.add(*halves))
    return total


def _add_float_products(builder: Any, total: Any, left: Any, right: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{total.type.count}f64", total.type, left, right, total)


def _tile_multiplier(element: Any, size: int, add_products: Any) -> Any:
    vector = ir.VectorType(element, _REGISTER_BYTES // size)
    offsets = range(0, TILE_BYTES, _REGISTER_BYTES)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        a, a_pitch, panel, out, out_pitch, rows, steps, resume = values
        last = builder.sub(rows, _INDEX(1))
        lines = [
            builder.select(builder.icmp_signed("<", row, last), row, last)
            for row in map(_INDEX, range(TILE_ROWS))
        ]
        factors = [builder.add(a, builder.mul(line, a_pitch)) for line in lines]
        ends = [builder.add(out, builder.mul(line, out_pitch)) for line in lines]
        targets = [_pointer(builder, end, vector, at) for end in ends for at in offsets]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in targets]
        with builder.if_then(resume):
            for total, target in zip(sums, targets, strict=True):
                builder.store(builder.load(target, align=size), total)
        for end in ends:  # The next tile's sums arrive while this one's are made.
            for at in range(TILE_BYTES, 2 * TILE_BYTES, LINE):
                emit_prefetch(builder, builder.add(end, _INDEX(at)))
        with cgutils.for_range(builder, steps) as loop:
            row = builder.add(panel, builder.mul(loop.index, _INDEX(TILE_BYTES)))
            parts = [builder.load(_pointer(builder, row, vector, at)) for at in offsets]
            for line, start in enumerate(factors):
                factor = builder.load(builder.gep(_pointer(builder, start, element), [loop.index]))
                spread = _spread(builder, factor, vector.count)
                for total, part in zip(sums[line * len(parts) :], parts, strict=False):
                    builder.store(add_products(builder, builder.load(total), spread, part), total)
        for total, target in zip(sums, targets, strict=True):
            builder.store(builder.load(total), target, align=size)

    def multiply(
        _: Any, a: Any, a_pitch: Any, panel: Any, out: Any, out_pitch: Any,
        rows: Any, steps: Any, resume: Any,
    ) -> Any:  # fmt: skip
        """Add `steps` products to a tile, or to zeros unless `resume`. Pitches are in bytes.

        Rows past `rows` repeat the last one and store the same values in the same place, so the
        bottom edge needs no code of its own.
        """
        return types.void(*[types.intp] * 7, types.boolean), generate

    return intrinsic(multiply)


multiply_floats = _tile_multiplier(ir.DoubleType(), 8, _add_float_products)
multiply_quads = _tile_multiplier(_INT32, 4, _add_byte_products)
