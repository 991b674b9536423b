"""Encodes and decodes the frames' payloads. Its numbers never change: see docs/exec-protocol.md."""

import re
import struct
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from tvcheck.backends.exec.frames import Bytes, ProtocolError
from tvcore import Node, Operand
from tvcore.errors import UserError
from tvcore.model.types import TYPES, Array, Shape

# Version 2 adds layouts, and only a runner that states some speaks it.
FIRST_VERSION, LAYOUTS_VERSION = 1, 2
# The most bytes in a greeting, a reason, or a list of shapes.
MOST_SHORT = 1 << 16
_MODE_BITS = {
    "plain": 1,
    "repeat": 2,
    "concurrent": 4,
    "strided": 8,
    "inplace": 16,
    "validate": 32,
    "views": 64,
}
_INTEGERS, _FLOATS, _TEXT = 1, 2, 3
_NO_RANK = 0xFFFFFFFF
_BUILD = re.compile(r" ?\[build ([0-9A-Fa-f]+)\]\Z")
_PRECISION = re.compile(r"\[precision ([^\]]*)\]")


class Request(IntEnum):
    PREPARE = 1
    RUN = 2
    RELEASE = 3
    INFER = 4
    LAYOUTS = 5


class Reply(IntEnum):
    HELLO = 128
    OK = 129
    UNSUPPORTED = 130
    REFUSED = 131
    ERROR = 132


class Hello(NamedTuple):
    modes: frozenset[str]
    most_calls: int
    description: str
    # A checksum of the runner's code, if it gives one.
    build: str
    states_layouts: bool = False

    @property
    def precision(self) -> list[str]:
        """What the description declares, as in `[precision tf32,finite]`."""
        return _PRECISION.findall(self.description)


class View(NamedTuple):
    """Where a tensor lies on the board. The offset counts bytes, and the strides elements."""

    buffer: int
    offset: int
    strides: Shape
    # The stored shape, which only version 2 carries.
    shape: Shape | None = None


def prepare(number: int, node: Node) -> list[Bytes]:
    return [_u32(number), *describe(node)]


def describe(node: Node) -> list[Bytes]:
    parts: list[Bytes] = [_text(node.op), _u32(len(node.attrs))]
    parts += [_text(name) + _attribute(name, value) for name, value in node.attrs.items()]
    for operands in (node.inputs, node.outputs):
        parts += [_u32(len(operands)), *map(_operand, operands)]
    return parts


def run(node: int, buffers: Mapping[int, Array], calls: Sequence[Sequence[View]]) -> list[Bytes]:
    parts: list[Bytes] = [_u32(node, len(buffers))]
    for number, memory in buffers.items():
        parts += [struct.pack("<IQ", number, memory.size), memory.data]
    parts.append(_u32(len(calls)))
    for call in calls:
        for buffer, at, steps, shape in call:
            sizes = b"" if shape is None else _u32(len(shape)) + _i64(*shape)
            parts.append(struct.pack("<IQ", buffer, at) + sizes + _i64(*steps))
    return parts


def release(nodes: Sequence[int], buffers: Sequence[int]) -> list[Bytes]:
    return [_u32(len(nodes), *nodes, len(buffers), *buffers)]


def read_hello(payload: memoryview) -> Hello:
    fields = _Fields(payload)
    if (version := fields.u32()) not in (FIRST_VERSION, LAYOUTS_VERSION):
        remedy = "upgrade tvcheck" if version > LAYOUTS_VERSION else "correct the runner's greeting"
        raise ProtocolError(
            f"the runner speaks version {version} of the protocol, "
            f"and this tvcheck speaks {FIRST_VERSION} and {LAYOUTS_VERSION}; {remedy}"
        )
    bits = fields.u32()
    modes = frozenset(mode for mode, bit in _MODE_BITS.items() if bits & bit)
    most_calls, description = fields.u32(), fields.text()
    build = _BUILD.search(description)
    description, checksum = (description[: build.start()], build[1]) if build else (description, "")
    return Hello(modes, most_calls, description, checksum, version == LAYOUTS_VERSION)


def read_layouts(payload: memoryview) -> dict[str, str]:
    """Read lines of `operand: layout`."""
    layouts: dict[str, str] = {}
    for line in filter(str.strip, _Fields(payload).text().splitlines()):
        name, colon, text = (part.strip() for part in line.partition(":"))
        if not colon or ":" in text or name in layouts:
            raise UserError(
                f'the runner\'s layouts have the line "{line:.200}"; '
                'give each operand one line, as in "input: N C H W\\n"'
            )
        layouts[name] = text
    return layouts


def read_reason(payload: memoryview) -> str:
    return _Fields(payload).text()


def read_shapes(payload: memoryview) -> list[Shape]:
    fields = _Fields(payload)
    return [fields.shape() for _ in range(fields.u32())]


def _u32(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def _i64(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}q", *values)


def _text(text: str) -> bytes:
    encoded = text.encode()
    return _u32(len(encoded)) + encoded


def _attribute(name: str, value: Any) -> bytes:
    if isinstance(value, str):
        return _u32(_TEXT) + _text(value)
    values = np.ravel(value)
    if values.dtype.kind not in "bif":
        raise NotImplementedError(f"the protocol cannot carry the attribute {name}")
    if values.dtype.kind == "f" and values.size:
        return _u32(_FLOATS, values.size) + values.astype("<f8").tobytes()
    return _u32(_INTEGERS, values.size) + values.astype("<i8").tobytes()


def _operand(operand: Operand) -> bytes:
    shape = operand.shape
    fields = [_text(operand.name), _u32(TYPES[operand.type].code("c"), operand.dtype.itemsize)]
    fields.append(_u32(_NO_RANK) if shape is None else _u32(len(shape)) + _i64(*shape))
    fields.append(_u32(operand.value is not None))
    if operand.value is not None:
        fields += [_i64(operand.value.nbytes), operand.value.tobytes()]
    return b"".join(fields)


class _Fields:
    def __init__(self, payload: memoryview) -> None:
        self._rest = payload

    def u32(self) -> int:
        return int.from_bytes(self._take(4), "little")

    def text(self) -> str:
        return str(self._take(self.u32()), errors="replace")

    def shape(self) -> Shape:
        rank = self.u32()
        sizes = self._take(8 * rank)
        return struct.unpack(f"<{rank}q", sizes)

    def _take(self, size: int) -> memoryview:
        if size > len(self._rest):
            raise ProtocolError("a message from the runner ends in the middle of a field")
        taken, self._rest = self._rest[:size], self._rest[size:]
        return taken
