"""A folder for each test, as Arm's `tosa_verif_run_tests` reads it."""

import shutil
from dataclasses import replace
from typing import Any

import numpy as np

from tvcore.formats import folders
from tvcore.formats.tosa import as_graph, check_expressible, run_model, serialize, stand_in
from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.model.node import Graph, Node
from tvcore.model.types import TYPES, Array, file_dtype
from tvgen.export.accepted import right_value
from tvgen.export.compliance import NEED_BOUNDS, rule
from tvgen.export.writer import Writer, write_json

_VERSION = "1.2"
_REFUSED = 2


class Format(Writer):
    losses = (
        "the suite's expected values: Arm's runner computes its own, and applies its own bounds",
        "guards, poison, and all modes but plain and validate",
    )
    keeps_precision = False

    def write(self, case: Case, data: DataSet) -> str:
        graph, outputs = _graph(case), folders.outputs(case, data)
        if any(node.op == "variable" for node in graph.nodes()):
            raise NotImplementedError("Arm's runner keeps no variables from call to call")
        if any(0 in output.shape for output in graph.outputs):
            raise NotImplementedError("Arm's runner takes no empty output")
        if any(map(_flushing_shows, outputs)):
            raise NotImplementedError("Arm's runner would fail a backend that flushes subnormals")
        rules = {
            output.name: rule(case.subject, data.inputs, expected)
            | {"data_type": TYPES[output.type].code("tosa"), "shape": output.shape}
            for output, expected in zip(graph.outputs, outputs, strict=True)
        }
        needs_bounds = any(entry["mode"] in NEED_BOUNDS for entry in rules.values())
        facts = {
            "expected_failure": False,
            "test_requirements": _requirements(case) | {"bounds_file_required": needs_bounds},
            "meta": {"compliance": {"version": _VERSION, "tensors": rules}},
        }
        return self._test(folders.data_folder(case, data), graph, data.inputs, facts)

    def write_invalid(self, case: Case) -> str:
        graph, inputs = _graph(case), tuple(map(stand_in, case.subject.inputs))
        facts = {
            "expected_failure": True,
            "expected_failure_desc": case.rule,
            "test_requirements": _requirements(case),
        }
        path = self._test(folders.case_folder(case), graph, inputs, facts)
        if run_model(self.root / path).returncode != _REFUSED:
            shutil.rmtree(self.root / path)
            raise NotImplementedError("Arm's own model does not refuse this invalid node")
        return path

    def _test(
        self, path: str, graph: Graph, inputs: tuple[Array, ...], facts: dict[str, Any]
    ) -> str:
        # A shape cannot be a graph's input, so each test has its own as a constant.
        operands = tuple(
            replace(operand, value=array) if operand.type == "shape" else operand
            for operand, array in zip(graph.inputs, inputs, strict=True)
        )
        flatbuffer = serialize(replace(graph, inputs=operands))
        folder, files = self.new_folder(path), {}
        (folder / "test.tosa").write_bytes(flatbuffer)
        for number, (operand, array) in enumerate(zip(operands, inputs, strict=True)):
            if operand.value is None:
                files[operand.name] = f"input_{number}.npy"
                # Opaque bytes can be read back, but a float that NumPy lacks cannot.
                stored = array.view(file_dtype(array.dtype)) if array.dtype.kind == "f" else array
                np.save(folder / files[operand.name], stored)
        description = {
            "version": _VERSION,
            "tosa_file": "test.tosa",
            "ifm_name": list(files),
            "ifm_file": list(files.values()),
            "ofm_name": [operand.name for operand in graph.outputs],
            "ofm_file": [folders.output_file(number) for number in range(len(graph.outputs))],
        }
        write_json(folder / "desc.json", description | facts)
        return path


def _graph(case: Case) -> Graph:
    graph = as_graph(case.subject) if isinstance(case.subject, Node) else case.subject
    check_expressible(graph)
    if not graph.outputs:
        raise NotImplementedError("the operator has no output to judge")
    return graph


def _flushing_shows(expected: Expected) -> bool:
    if expected.flushed is None:
        return False
    return not replace(expected, flushed=None).accepts(right_value(expected.flushed)).all()


def _requirements(case: Case) -> dict[str, Any]:
    """List a test's profiles, of which Arm's runner needs one, and the extensions it needs."""
    choices = [{f"tosa-{name.lower()}" for name in choice} for choice in case.profile] or [set()]
    profiles = {name for choice in choices for name in choice if name.startswith("tosa-pro")}
    return {
        "profiles_supported": sorted(profiles or {"tosa-pro-int", "tosa-pro-fp"}),
        "extensions_required": sorted(min(choices, key=len) - profiles),
    }
