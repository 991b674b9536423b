"""Safetensors files, written and read without a second copy of a large tensor."""

import json
import mmap
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
from safetensors import safe_open

from tvcore.model.types import Array

# Widest first, so that every tensor is aligned. The safetensors library has the same order.
_CODES = {
    np.dtype(name): code
    for name, code in {
        **{"u8": "U64", "i8": "I64", "f8": "F64", "f4": "F32", "u4": "U32", "i4": "I32"},
        **{"f2": "F16", "u2": "U16", "i2": "I16", "i1": "I8", "u1": "U8", "?": "BOOL"},
    }.items()
}
_DTYPES = {code: dtype for dtype, code in _CODES.items()}
_ORDER = {dtype: place for place, dtype in enumerate(_CODES)}
_LEAST_MAPPED = 1 << 26


def pieces(tensors: Mapping[str, Array]) -> Iterator[bytes | memoryview]:
    """Yield the bytes of a file of C-ordered tensors. The library would copy them all twice."""
    ordered = sorted(tensors.items(), key=lambda item: (_ORDER[item[1].dtype], item[0]))
    header, end = {}, 0
    for key, array in ordered:
        start, end = end, end + array.nbytes
        entry = {"dtype": _CODES[array.dtype], "shape": array.shape, "data_offsets": (start, end)}
        header[key] = entry
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    yield len(text).to_bytes(8, "little") + text
    yield from (array.reshape(-1).data for _, array in ordered)


def open_tensors(path: Path) -> Callable[[str], Array]:
    """Return a function that reads a tensor by its key. A large file is mapped, not read."""
    checked = safe_open(path, framework="numpy")
    if path.stat().st_size < _LEAST_MAPPED:
        return checked.get_tensor
    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])

    def view(key: str) -> Array:
        entry = header[key]
        offset = start + entry["data_offsets"][0]
        return np.ndarray(entry["shape"], _DTYPES[entry["dtype"]], content, offset)

    return view
