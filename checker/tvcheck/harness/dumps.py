"""Writes a case's tensors as expected and as computed."""

import hashlib
import re
from pathlib import Path

import numpy as np

from tvcheck.harness.calls import Call
from tvcheck.layouts.packing import Packing
from tvcore.errors import writing_to
from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array, as_float64, file_dtype

_UNSAFE = re.compile(r"[^\w=,+.\[\]-]|^[.-]", re.ASCII)
_LONGEST = 120


def file_name(name: str) -> str:
    """Make any text a safe file name. A name that had to change gets a digest."""
    safe = _UNSAFE.sub("_", name)[:_LONGEST]
    if name and safe == name:
        return name
    return f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


class Dump:
    """The files of one case in one mode: CASE/MODE/DATA/TENSOR.{expected,computed}.npy."""

    def __init__(self, folder: Path, case: Case, mode: str) -> None:
        self._folder, self._case = folder / file_name(case.id) / mode, case
        self._written: set[tuple[DataSet, str]] = set()
        self._kept: frozenset[tuple[DataSet, str]] = frozenset()
        self._shape_values: dict[tuple[str, str], str] = {}
        # An earlier run's results must not pass for this one's.
        for stale in [
            *self._folder.glob("*/*.computed.npy"),
            *self._folder.glob("*/*.stored_*.npy"),
        ]:
            stale.unlink()
        for data in case.data:
            for operand, array in zip(case.subject.inputs, data.inputs, strict=True):
                self._save(data, operand.name, "input", array)
            for expected in data.outputs:
                self._save(data, expected.name, "expected", expected.value)

    @property
    def shape_values(self) -> tuple[str, ...]:
        return tuple(self._shape_values.values())

    def keep(self) -> None:
        """Let nothing replace what has been written so far."""
        self._kept = frozenset(self._written)

    def write_call(self, data: DataSet, call: Call) -> None:
        """Write a call's outputs, and each array that has a layout as the kernel had it."""
        operands, count = call.subject.inputs, len(call.subject.inputs)
        # In a graph, a node's inputs are not named as their tensors are.
        with_inputs = call.subject is self._case.subject and data not in dict(self._kept)
        for index, packing in call.storage.packings.items():
            if index >= count:
                expected = call.judges[index - count].expected
                if (data, expected.name) not in self._kept:
                    self._save(data, expected.name, "stored_computed", call.arrays[index])
                    self._save(data, expected.name, "stored_expected", _stored(expected, packing))
            elif with_inputs and index != call.shared:
                self._save(data, operands[index].name, "stored_input", call.arrays[index])
        for judge, contents in zip(call.judges, call.contents, strict=True):
            self.write(data, judge.expected.name, judge.array(contents))

    def write(self, data: DataSet, name: str, computed: Array) -> None:
        if (data, name) in self._kept:
            return
        self._written.add((data, name))
        self._save(data, name, "computed", computed)
        for expected in data.outputs:
            if expected.name == name and expected.type == "shape":
                right, found = expected.value.tolist(), computed.tolist()
                note = "" if found == right else f", expected {right}"
                self._shape_values[data.name, name] = f"{data.name}: {name} = {found}{note}"

    def _save(self, data: DataSet, name: str, role: str, array: Array) -> None:
        if file_dtype(array.dtype) != array.dtype:  # Values are easier to read than bits.
            array = as_float64(array).astype(np.float32)
        folder = self._folder / file_name(data.name)
        folder.mkdir(parents=True, exist_ok=True)
        with writing_to(folder):
            np.save(folder / f"{file_name(name)}.{role}.npy", array)


def _stored(expected: Expected, packing: Packing) -> Array:
    """The expected values in the backend's layout, with zeros as the padding."""
    value = expected.value
    if packing.first_nibble:
        value = value.astype(TYPES[expected.type].dtype)
    stored: Array = packing.pack(value, bytes(value.itemsize))
    return stored
