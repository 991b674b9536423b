"""Judges outputs that were computed elsewhere, and saved in the layout of an `npy` export."""

import json
import time
import tokenize
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from tvcheck.diagnosis.evidence import gather
from tvcheck.judge import Judge
from tvcheck.results import Outcome, OutcomeError, Result, Run
from tvcheck.selection import MODES, Entry
from tvcheck.tolerances import Tolerances
from tvcore.case import Case
from tvcore.errors import UserError
from tvcore.expected import Expected
from tvcore.formats import folders
from tvcore.suite import Suite

_MODE = "plain"
_read_version: Callable[[BinaryIO], tuple[int, int]] = np.lib.format.read_magic
_HEADERS: dict[tuple[int, int], Callable[[BinaryIO], Any]] = {
    (1, 0): np.lib.format.read_array_header_1_0,
    (2, 0): np.lib.format.read_array_header_2_0,
}


def judge_results(
    suite: Suite,
    entries: Sequence[Entry],
    folder: Path,
    tolerances: Tolerances | None = None,
    advance: Callable[[int], None] = lambda _: None,
    fail_fast: bool = False,
    pictures: bool = False,
    review: Callable[[Result], Result] = lambda result: result,
) -> Run:
    """One result for each valid case. An invalid node has no outputs, and so no result."""
    _check_origin(folder, suite)
    start, results, interrupted = time.monotonic(), [], False
    valid = [entry for entry in entries if _MODE in entry.modes]
    advance(len(entries) - len(valid))
    read = lru_cache(1)(suite.read)
    try:
        for entry in valid:
            part, index = entry.address
            outcome = _judge(read(suite.parts[part]).case(index), folder, tolerances, pictures)
            results.append(review(Result(entry, _MODE, outcome)))
            advance(1)
            if fail_fast and results[-1].outcome.is_news:
                break
    except KeyboardInterrupt:
        interrupted = True
    return Run(
        description="outputs computed elsewhere",
        modes=(_MODE,),
        left_out={mode: "they need a running backend" for mode in MODES if mode != _MODE},
        results=tuple(results),
        not_run=len(valid) - len(results),
        interrupted=interrupted,
        seconds=time.monotonic() - start,
    )


def _check_origin(folder: Path, suite: Suite) -> None:
    """Another seed gives the same ids with other data, and right results would fail on it."""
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


def _judge(case: Case, folder: Path, tolerances: Tolerances | None, pictures: bool) -> Outcome:
    if not case.subject.outputs:
        return Outcome("unsupported", "the operator has no output to judge")
    tolerated = False
    for data in case.data:
        for number, expected in enumerate(folders.outputs(case, data)):
            path = folder / folders.data_folder(case, data) / folders.output_file(number)
            own = tolerances.find(case.op, expected.type) if tolerances else None
            try:
                contents = _contents(path, expected)
            except OutcomeError as verdict:
                # The folder has a line of its own, so that like failures are grouped.
                message = f"{verdict.outcome.message}\nin {path.parent}"
                return Outcome("fail", message, data=data.name, phase="read the output")
            judge = Judge(expected, own)
            outcome = judge.decide(contents)
            if outcome.mismatch:
                others = [
                    folders.outputs(case, each)[number] for each in case.data if each is not data
                ]
                outcome = replace(
                    outcome, evidence=gather(judge, contents, 0, others, None, pictures)
                )
            if outcome.failed:
                return replace(outcome, data=data.name, phase="run")
            tolerated |= outcome.tolerated
    return Outcome("pass", tolerated=tolerated)


def _contents(path: Path, expected: Expected) -> bytes:
    """The elements in row-major order. Nothing is read on the header's word, or unpickled."""
    wanted, dtype = expected.value.shape, folders.npy_dtype(expected.type)
    # NumPy saves a bfloat16 or fp8 array as opaque bytes.
    opaque = np.dtype(f"V{dtype.itemsize}") if "float" in expected.type else dtype
    try:
        if not path.is_file():
            raise OutcomeError("fail", f"{path.name} is missing")
        with path.open("rb") as file:
            if (version := _read_version(file)) not in _HEADERS:
                raise ValueError("its version is neither 1.0 nor 2.0")
            shape, by_columns, found = _HEADERS[version](file)
            if found.newbyteorder("=") != dtype and (found != opaque or dtype.kind != "u"):
                note = "" if dtype.name == expected.type else f" for {expected.type}"
                raise OutcomeError(
                    "fail", f"{path.name} holds {found.name}; expected {dtype.name}{note}"
                )
            if shape != wanted:
                raise OutcomeError(
                    "fail", f"{path.name} has shape {list(shape)}; expected {list(wanted)}"
                )
            size = expected.value.size * dtype.itemsize
            if len(content := file.read(size + 1)) != size:
                raise ValueError(f"its data is not {size} bytes long")
    except (OSError, ValueError, TypeError, SyntaxError, tokenize.TokenError) as error:
        raise OutcomeError("fail", f"{path.name} is not a readable .npy file ({error})") from None
    array = np.frombuffer(content, dtype if found == opaque else found)
    return array.reshape(wanted, order="F" if by_columns else "C").astype(dtype).tobytes()
