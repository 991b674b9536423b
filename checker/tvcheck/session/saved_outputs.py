"""Judges outputs that were computed elsewhere, and saved in the layout of an `npy` export."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tokenize import TokenError

import numpy as np

from tvcheck.compare.evidence import gather
from tvcheck.config import RunConfig
from tvcheck.harness import modes
from tvcheck.harness.calls import of_outputs
from tvcheck.harness.fingerprint import Stamps
from tvcheck.results.outcome import Outcome, OutcomeError
from tvcheck.workers.protocol import Hello
from tvcore.errors import UserError
from tvcore.formats import folders
from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, file_dtype
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Task


class SavedOutputs:
    """Stands in for the workers of a run. It follows the mode plain, and reads each output."""

    jobs = batches = 1

    def __init__(self, config: RunConfig, folder: Path) -> None:
        _check_origin(folder, config.suite)
        self._config, self._folder = config, folder
        self._read = lru_cache(1)(config.suite.read)
        self.files: list[Stamps] = []

    def greet(self) -> Hello:
        gap = f"any change to the kernels since the outputs in {self._folder} were saved"
        return Hello(("plain",), "outputs computed elsewhere", unchecked=(gap,))

    def run(
        self, batches: Iterable[list[Task]], fresh: Collection[Task] = ()
    ) -> Iterator[tuple[Task, Outcome]]:
        for task in (task for batch in batches for task in batch):
            (part, index), mode = task
            yield task, self._outcome(self._read(self._config.suite.parts[part]).case(index), mode)

    def finish(self) -> list[str]:
        return []

    def _outcome(self, case: Case, mode: str) -> Outcome:
        if not case.subject.outputs:
            return Outcome("unsupported", "the operator has no output to judge")
        # A data set that the mode repeats with other poison was saved only once.
        steps = modes.steps(case, mode)
        calls = {(step.data, step.call): step for step in steps if isinstance(step, modes.Invoke)}
        outcomes = []
        for step in calls.values():
            numbered = enumerate(step.outputs, step.call * len(step.outputs))
            outcome = of_outputs([self._judge(case, step.data, *output) for output in numbered])
            outcomes.append(
                replace(outcome, data=step.data.name, phase=outcome.phase or step.phase)
            )
        return self._config.excuses.conclude(case, mode, outcomes)

    def _judge(self, case: Case, data: DataSet, number: int, expected: Expected) -> Outcome:
        path = self._folder / folders.data_folder(case, data) / folders.output_file(number)
        try:
            contents = _contents(path, expected)
        except OutcomeError as error:
            # The folder has a line of its own, so that like failures are grouped.
            message = f"{error.outcome.message}\nin {path.parent}"
            return replace(error.outcome, message=message, phase="read the output")
        judge = self._config.excuses.judge(case, data, expected)
        if (outcome := judge.decide(contents)).mismatch:
            evidence = gather(judge, contents, 0, case, data, None, self._config.pictures)
            return replace(outcome, evidence=evidence)
        return outcome


def _check_origin(folder: Path, suite: Suite) -> None:
    """Refuse outputs of another suite. Another seed gives the same ids with other data."""
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder; give --results the folder with your outputs")
    path = folder / folders.INDEX
    if not path.is_file():
        return
    try:
        index = json.loads(path.read_bytes())
        format, digest = index["as"], index["suite"]["digest"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise UserError(f"{path}: damaged index; copy it again, or remove it") from None
    if format != "npy":
        raise UserError(f"{path}: --results reads the layout of: tvgen export --format npy")
    if digest != suite.digest:
        raise UserError(
            f"{path}: this was exported from another suite than {suite.folder}; "
            "name that suite, or export this one and run it"
        )


def _contents(path: Path, expected: Expected) -> bytes:
    """Read an output's elements in row-major order, or fail the case with the reason."""
    if not path.is_file():
        raise OutcomeError("fail", f"{path.name} is missing", "unwritten")
    try:
        # A map unpickles nothing, and reads nothing until its type and shape have been checked.
        with np.errstate(over="ignore"):
            array = np.lib.format.open_memmap(path, "r")  # type: ignore[no-untyped-call]
        if array.offset + array.nbytes != path.stat().st_size:
            raise ValueError(f"its data is not {array.nbytes} bytes long")
    except (OSError, ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
        message = f"{path.name} is not a readable .npy file ({error})"
        raise OutcomeError("fail", message, "unwritten") from None
    own, wanted = TYPES[expected.type].dtype, list(expected.value.shape)
    dtype = file_dtype(own)
    # NumPy saves a type that it lacks as opaque bytes.
    if dtype != own and array.dtype == f"V{dtype.itemsize}":
        array = array.view(dtype)
    if array.dtype.newbyteorder("=") != dtype:
        note = "" if dtype.name == expected.type else f" for {expected.type}"
        message = f"{path.name} holds {array.dtype.name}; expected {dtype.name}{note}"
        raise OutcomeError("fail", message, "shape")
    if (shape := list(array.shape)) != wanted:
        raise OutcomeError("fail", f"{path.name} has shape {shape}; expected {wanted}", "shape")
    return np.asarray(array, dtype).tobytes()
