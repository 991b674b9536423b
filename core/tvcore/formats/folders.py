"""Where a case's files lie in an export, and so where its results are looked for."""

import hashlib
import re

from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.model.interpreter import tensor_name
from tvcore.model.node import Node

INDEX = "export.json"
FORMAT = "tvgen-export"

_LONGEST = 64


def word(text: str) -> str:
    """Keep as much of `text` as is safe in any file system, shell and identifier."""
    return "_".join(re.findall("[A-Za-z0-9]+", text))[:_LONGEST] or "_"


def case_name(case: Case) -> str:
    """Name a case's folder by its id. A digest parts ids that differ in signs, case or ending."""
    return f"{word(case.id)}_{hashlib.sha256(case.id.encode()).hexdigest()[:12]}"


def data_name(case: Case, data: DataSet) -> str:
    return f"{case.data.index(data)}_{word(data.name)}"


def case_folder(case: Case) -> str:
    return f"{word(case.op)}/{case_name(case)}"


def data_folder(case: Case, data: DataSet) -> str:
    return f"{case_folder(case)}/{data_name(case, data)}"


def output_file(number: int) -> str:
    return f"output_{number}.npy"


def outputs(case: Case, data: DataSet) -> list[Expected]:
    """List the outputs that a caller sees: for a graph, those of each call in turn."""
    subject = case.subject
    if isinstance(subject, Node):
        return list(data.outputs)
    by_name = {output.name: output for output in data.outputs}
    return [
        by_name[tensor_name(subject, subject, call, output.name)]
        for call in range(case.calls)
        for output in subject.outputs
    ]
