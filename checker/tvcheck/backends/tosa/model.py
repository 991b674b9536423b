"""The two ways into the model: its binding, and its command-line program.

The binding takes a fiftieth of the time, but it cannot pass every type, it forgets variables,
and it takes its process down when the model aborts.
"""

import ctypes
import json
import os
import re
import signal
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np
import tosa_tools.tosa_reference_model as binding

from tvcore.formats.tosa import LEVEL, NO_DEBUGGER, run_model
from tvcore.model.types import TYPES, Array

NOT_IN_BINDING = frozenset(name for name, traits in TYPES.items() if traits.is_narrow)

os.environ.update(NO_DEBUGGER)

_UNPREDICTABLE = int(binding.GraphStatus.TOSA_UNPREDICTABLE)
# A note on versions, the folders of Arm's build, and the dump of a node that follows an error.
_NOISE = re.compile(r"WARNING: Different TOSA spec.*|/project/\S*/|Node type: (?s:.*)")
_MOST_LINES = 4
_LIBC = ctypes.CDLL(None)


@dataclass(frozen=True)
class Reply:
    """The model's status, log and outputs. The arrays' bits are right, but not their types."""

    status: int
    log: str
    arrays: list[Array] = field(default_factory=list)

    @property
    def unpredictable(self) -> bool:
        return self.status == _UNPREDICTABLE

    @property
    def message(self) -> str:
        lines = [line.strip() for line in _NOISE.sub("", self.log).splitlines() if line.strip()]
        if self.status < 0:
            lines.insert(0, f"it died of {signal.Signals(-self.status).name}")
        return " ".join(lines[:_MOST_LINES]) or f"its status is {self.status}"


def call_binding(flatbuffer: bytes, inputs: Sequence[Array]) -> Reply:
    # The binding reads bytes, and the buffer protocol has no type that NumPy lacks.
    raw = [np.ascontiguousarray(array).view(f"u{array.itemsize}") for array in inputs]
    with tempfile.TemporaryFile() as log:
        try:
            with output_to(log):
                arrays, status = binding.run(flatbuffer, raw, tosa_level=LEVEL)
        except ValueError:
            arrays, status = [], binding.GraphStatus.TOSA_ERROR
        log.seek(0)
        return Reply(int(status), log.read().decode(errors="replace"), arrays)


def call_program(flatbuffer: bytes, outputs: Sequence[str], variables: dict[str, Array]) -> Reply:
    """Run a graph that has no inputs. The arrays are the outputs, and then the variables."""
    files = [f"{index}.npy" for index in range(len(outputs) + len(variables))]
    description = {
        "tosa_file": "graph.tosa",
        "ifm_name": [],
        "ifm_file": [],
        "ofm_name": outputs,
        "ofm_file": files[: len(outputs)],
        "variable_name": list(variables),
        "variable_file": files[len(outputs) :],
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "graph.tosa").write_bytes(flatbuffer)
        (folder / "desc.json").write_text(json.dumps(description))
        for file, value in zip(files[len(outputs) :], variables.values(), strict=True):
            np.save(folder / file, value)
        done = run_model(folder, "--initialize_variable_tensor_from_numpy=1")
        arrays = [] if done.returncode else [np.load(folder / file) for file in files]
        return Reply(done.returncode, done.stdout, arrays)


@contextmanager
def output_to(file: IO[bytes]) -> Iterator[None]:
    """Send what C code prints to `file`."""
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    _LIBC.fflush(None)
    try:
        for descriptor in saved:
            os.dup2(file.fileno(), descriptor)
        yield
    finally:
        _LIBC.fflush(None)
        for descriptor, copy in saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)
