"""Headers that hold the tests, and a freestanding C99 program that runs them."""

import itertools
from collections import Counter
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from tvcore.formats import C_HEADER
from tvcore.formats.folders import word
from tvcore.model.case import Case, DataSet, types_in
from tvcore.model.expected import Expected
from tvcore.model.node import Node, Operand
from tvcore.model.types import TYPES, Array, ElementType
from tvgen.export.accepted import accepted, tie_labels
from tvgen.export.writer import Scope, Writer

_GUARD = 64  # As in check.h.
_MOST_AXES = 8  # TV_MAX_RANK in tvrunner.h.
_NO_VALUE = 0xA5  # In a float of 4 or 6 bits
_PER_LINE = 16
_UNENCODABLE = "backslashreplace"
_PLAIN = frozenset(range(0x20, 0x7F)) - frozenset(b'"\\?')  # "?" could start a trigraph.


class Format(Writer):
    losses = ("all modes but plain",)
    keeps_variance = False

    def __init__(self, root: Path, scope: Scope) -> None:
        super().__init__(root, scope)
        self._header = _Header("")
        self._headers: list[str] = []
        self._cases: list[str] = []
        self._ops: Counter[str] = Counter()
        # The number of each operator with each of its combinations of types.
        self._rows: dict[tuple[str, str], int] = {}
        self._arena = self._operands = 1

    def write(self, case: Case, data: DataSet) -> str:
        node = case.subject
        if not isinstance(node, Node):
            raise NotImplementedError("the C program runs single nodes, and no graphs")
        operands = node.inputs + node.outputs
        for operand in operands:
            TYPES[operand.type].code("c")
        if any(len(operand.shape) > _MOST_AXES for operand in operands):
            raise NotImplementedError(f"a tensor in C has at most {_MOST_AXES} axes")
        if self._header.op != case.op:
            self._flush()
            self._header = _Header(case.op, len(self._headers))
        if data is case.data[0]:
            row = self._rows.setdefault((case.op, types_in(case.id)), len(self._rows))
            self._cases.append(self._header.case(case, node, row))
            self._ops[case.op] += 1
            self._arena = max(self._arena, sum(map(_room, operands)))
            self._operands = max(self._operands, len(operands))
        return self._header.path

    def finish(self) -> None:
        self._flush()
        for source in (C_HEADER, *resources.files(__package__).joinpath("c").iterdir()):
            (self.root / source.name).write_bytes(source.read_bytes())
        named, ops = self.scope.named_ops, list(self._ops)
        lines = [
            f"#define TV_ARENA_BYTES {self._arena}",
            f"#define TV_MOST_OPERANDS {self._operands}",
            f"#define TV_LIMITS {_text(''.join(f'; {each}' for each in self.scope.limits))}",
            "static const tv_operator tv_operators[] = {",
            *(f"  {_braces(_text(op), n, int(op in named))}," for op, n in self._ops.items()),
            "};",
            "static const tv_row tv_rows[] = {",
            *(f"  {_braces(ops.index(op), _text(types))}," for op, types in self._rows),
            "};",
            "static const tv_traits tv_types[] = {",
            *(f"  [{row.codes.c}] = {_traits(row)}," for row in TYPES.values() if row.codes.c),
            "};",
            "static const tv_traits *tv_traits_of(tv_type type) { return &tv_types[type]; }",
            *(f'#include "{path}"' for path in self._headers),
            "static const tv_case *const tv_cases[] = {",
            *(f"  {pointer}," for pointer in self._cases),
            "};\n",
        ]
        (self.root / "cases.h").write_text("\n".join(lines))

    def _flush(self) -> None:
        if self._header.lines:
            path = self.root / self._header.path
            path.parent.mkdir(exist_ok=True)
            with path.open("w") as file:
                file.writelines(self._header.lines)
            self._headers.append(self._header.path)


def _traits(row: ElementType) -> str:
    """Write a type's `tv_traits`, by which check.h orders, judges and poisons its elements."""
    sign = top = largest = nan = 0
    if row.is_float:
        largest = int(np.array(row.highest, row.dtype).view(f"u{row.dtype.itemsize}"))
        top, sign = largest + row.has_infinity, row.is_signed << row.bits - 1
        # With no magnitude to spare, a NaN has the pattern of -0.
        nan = max(sign - 1, top + 1) if row.has_nan else _NO_VALUE
    return _braces(int(row.is_float), int(row.is_signed), *map(hex, (sign, top, largest, nan)))


def _room(operand: Operand) -> int:
    size = int(np.prod(operand.shape)) * operand.dtype.itemsize
    return -(-size // _GUARD) * _GUARD + 2 * _GUARD


class _Header:
    """The definitions for one operator. Each method returns the C expression of what it defined."""

    def __init__(self, op: str, number: int = 0) -> None:
        self.op, self.path = op, f"cases/{word(op)}_{number}.h"
        self.lines: list[str] = []
        self._names = (f"tv_{number}_{count}" for count in itertools.count())
        self._arrays: dict[tuple[str, bytes], str] = {}

    def case(self, case: Case, node: Node, row: int) -> str:
        attrs = [self._attribute(name, value) for name, value in node.attrs.items()]
        operands = self._list("tv_operand", list(map(self._operand, node.inputs + node.outputs)))
        described = _braces(
            *(_text(case.id), _text(node.op), row),
            *(len(attrs), self._list("tv_attr", attrs)),
            *(len(node.inputs), len(node.outputs), operands),
            *(len(case.data), self._list("tv_data", list(map(self._data, case.data)))),
        )
        return self._list("tv_case", [described])

    def _attribute(self, name: str, value: Any) -> str:
        values = np.ravel(value)
        if values.dtype.kind not in "bif":
            text = value if isinstance(value, str) else ",".join(map(str, values))
            return _braces(_text(name), len(text.encode(errors=_UNENCODABLE)), 0, 0, _text(text))
        if values.dtype.kind == "f":
            return _braces(_text(name), values.size, 0, self._floats(values), 0)
        ints = self._list("int64_t", [str(int(value)) for value in values])
        return _braces(_text(name), values.size, ints, 0, 0)

    def _floats(self, values: Array) -> str:
        """Define an array of doubles by their bits, as C has no literal for infinity or NaN."""
        if not values.size:
            return "0"
        bits = _braces(*map(hex, values.astype(np.float64).view(np.uint64).tolist()))
        both = f"union {{ uint64_t bits[{values.size}]; double values[{values.size}]; }}"
        return f"{self._list(both, [_braces(bits)])}[0].values"

    def _operand(self, operand: Operand) -> str:
        shape = self._list("size_t", list(map(str, operand.shape)))
        sizes = len(operand.shape), shape, int(np.prod(operand.shape)), operand.dtype.itemsize
        constant = int(operand.value is not None)
        return _braces(_text(operand.name), f"TV_{operand.type.upper()}", *sizes, constant)

    def _data(self, data: DataSet) -> str:
        inputs = self._list("void *const", list(map(self._bits, data.inputs)))
        outputs = self._list("tv_accepted", list(map(self._accepted, data.outputs)))
        return _braces(_text(data.name), inputs, outputs)

    def _accepted(self, expected: Expected) -> str:
        low, high, flags = accepted(expected)
        special = self._bits(flags) if TYPES[expected.type].is_float else 0
        ties: tuple[object, ...] = 0, 0
        if expected.ties is not None:
            ties = expected.ties.shape[-1], self._bits(tie_labels(expected))
        return _braces(len(low), self._bits(low), self._bits(high), special, *ties)

    def _bits(self, array: Array) -> str:
        type, content = f"uint{8 * array.itemsize}_t", array.tobytes()
        if (type, content) not in self._arrays:
            values = np.frombuffer(content, f"u{array.itemsize}").tolist()
            self._arrays[type, content] = self._list(type, list(map(hex, values)))
        return self._arrays[type, content]

    def _list(self, type: str, items: list[str]) -> str:
        if not items:  # C has no empty arrays.
            return "0"
        name, width = next(self._names), 1 if items[0].startswith('{"') else _PER_LINE
        rows = (",".join(items[at : at + width]) for at in range(0, len(items), width))
        self.lines.append(f"static const {type} {name}[] = {{" + ",\n  ".join(rows) + "};\n")
        return name


def _braces(*fields: object) -> str:
    return "{" + ", ".join(map(str, fields)) + "}"


def _text(text: str) -> str:
    """Write a C string literal. Users' text goes nowhere else in the C."""
    content = text.encode(errors=_UNENCODABLE)
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in content) + '"'
