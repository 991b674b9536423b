"""Plain .npy files beside a JSON description, for any language."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tvcore.formats import folders
from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.model.types import Array, file_dtype
from tvcore.suite.records import Encoder
from tvgen.export.accepted import accepted, right_value, tie_labels
from tvgen.export.writer import Writer, write_json


class Format(Writer):
    losses = ("guards, poison, and all modes but plain",)
    keeps_variance = False
    is_judged_later = True

    def write(self, case: Case, data: DataSet) -> str:
        outputs = folders.outputs(case, data)
        if not outputs:
            raise NotImplementedError("the operator has no output to judge")
        if data is case.data[0]:
            _describe(self.new_folder(folders.case_folder(case)), case)
        path = folders.data_folder(case, data)
        folder = self.new_folder(path)

        def save(name: str, array: Array) -> str:
            np.save(folder / name, array.view(file_dtype(array.dtype)))
            return name

        inputs = [save(f"input_{number}.npy", array) for number, array in enumerate(data.inputs)]
        described = [_output(number, output, save) for number, output in enumerate(outputs)]
        write_json(
            folder / "data.json", {"name": data.name, "inputs": inputs, "outputs": described}
        )
        return path


def _describe(folder: Path, case: Case) -> None:
    """Write the suite's own record of the case, with a file for each constant."""
    encoder = Encoder()
    record = encoder.case(Case(case.id, case.subject, case.params, case.profile, calls=case.calls))
    del record["data"]
    record.pop("inplace", None)
    write_json(folder / "case.json", record)
    for key, array in encoder.tensors.items():
        np.save(folder / f"{key}.npy", array)


def _output(number: int, expected: Expected, save: Callable[[str, Array], str]) -> dict[str, Any]:
    record = {
        "name": expected.name,
        "result": folders.output_file(number),
        "expected": save(f"expected_{number}.npy", right_value(expected)),
    }
    if expected.ties is not None:
        record["ties"] = save(f"ties_{number}.npy", tie_labels(expected))
    low, high, flags = accepted(expected)
    if flags.any() or len(low) > 1 or not np.array_equal(low, high):
        record["low"] = save(f"low_{number}.npy", low)
        record["high"] = save(f"high_{number}.npy", high)
        record["flags"] = save(f"flags_{number}.npy", flags)
    return record
