"""Reads the metadata and the list of tensors at the start of a GGUF file.

The `gguf` package gives the tables of types. Its own reader makes arrays for each word of a
vocabulary, refuses a file for one unknown type, and never ends on a damaged length.
"""

import math
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from gguf.constants import GGML_QUANT_SIZES, GGUF_DEFAULT_ALIGNMENT, GGUFValueType

from tvcore.errors import UserError
from tvgen.importing.model import Tensor, escaped

_REMEDY = "download or convert it again"
_DAMAGED = f"this is not a GGUF file, or it is cut short; {_REMEDY}"
_VERSIONS = (2, 3)
_CODES = {
    **{"UINT8": "B", "INT8": "b", "UINT16": "H", "INT16": "h", "UINT32": "I", "INT32": "i"},
    **{"UINT64": "Q", "INT64": "q", "FLOAT32": "f", "FLOAT64": "d", "BOOL": "?"},
}
_MOST_RANK = 4
# A name, or a list with a value for each block, is shorter than this. Longer ones are skipped.
_MOST_READ = 1 << 12
_FORMATS = {type.value: (type.name, *sizes) for type, sizes in GGML_QUANT_SIZES.items()}


@dataclass(frozen=True)
class Header:
    metadata: dict[str, Any]
    # Each has GGUF's name for its type, and its sizes in NumPy's order.
    tensors: list[Tensor]

    def setting(self, key: str, default: Any = None) -> Any:
        """Look up a key of the model's own architecture."""
        architecture = escaped(self.metadata.get("general.architecture"))
        return self.metadata.get(f"{architecture}.{key}", default)

    @property
    def is_causal(self) -> bool:
        return bool(self.setting("attention.causal", True))


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        try:
            return _Reader(file, path.stat().st_size).header()
        except (struct.error, ArithmeticError, LookupError, RecursionError, TypeError, ValueError):
            raise UserError(_DAMAGED) from None


class _Reader:
    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size, self._order = file, size, "<"

    def header(self) -> Header:
        if self._file.read(4) != b"GGUF":
            raise UserError(_DAMAGED)
        version = self._number("I")
        if not version & 0xFFFF:  # The file is big-endian.
            self._order, version = ">", version >> 24
        if version not in _VERSIONS:
            raise UserError(f"this has GGUF's version {version}, and tvgen reads 2 and 3")
        tensor_count, key_count = self._count(), self._count()
        metadata = {self._name(): self._value(self._number("I")) for _ in range(key_count)}
        tensors = [self._tensor() for _ in range(tensor_count)]
        start = self._file.tell()
        start += -start % metadata.get("general.alignment", GGUF_DEFAULT_ALIGNMENT)
        for tensor, end in tensors:
            if start + end > self._size:
                raise UserError(f"it is cut short before the end of {tensor.name}; {_REMEDY}")
        return Header(metadata, [tensor for tensor, _ in tensors])

    def _number(self, code: str) -> Any:
        return struct.unpack(self._order + code, self._file.read(struct.calcsize(code)))[0]

    def _count(self, item_size: int = 1) -> int:
        """Read how many items follow, which the rest of the file must be able to hold."""
        count: int = self._number("Q")
        if count * item_size > self._size - self._file.tell():
            raise UserError(_DAMAGED)
        return count

    def _string(self) -> bytes | None:
        if (length := self._count()) <= _MOST_READ:
            return self._file.read(length)
        self._file.seek(length, 1)
        return None

    def _name(self) -> str:
        if not (name := self._string()):
            raise UserError(_DAMAGED)
        return escaped(name)

    def _value(self, code: int) -> Any:
        type = GGUFValueType(code).name
        if type == "ARRAY":
            return self._array(self._number("I"))
        return self._string() if type == "STRING" else self._number(_CODES[type])

    def _array(self, code: int) -> list[Any] | None:
        scalar = _CODES.get(GGUFValueType(code).name)
        size = struct.calcsize(scalar or "Q")
        if (count := self._count(size)) <= _MOST_READ:
            return [self._value(code) for _ in range(count)]
        if scalar:
            self._file.seek(count * size, 1)
        else:
            for _ in range(count):
                self._value(code)
        return None

    def _tensor(self) -> tuple[Tensor, int]:
        """Read a tensor, and where it ends in the data. One of an unknown type has no size."""
        name, rank = self._name(), self._number("I")
        if rank > _MOST_RANK:
            raise UserError(_DAMAGED)
        shape = tuple(self._number("Q") for _ in range(rank))[::-1]
        code, offset = self._number("I"), self._number("Q")
        format, elements, size = _FORMATS.get(code, (f"type {code}", 1, 0))
        end = offset + math.prod(shape) // elements * size
        return Tensor(name, format, shape, constant=True), end
