"""ONNX's backend-test layout. Each data set has a folder, and so a tolerance, of its own."""

from functools import lru_cache

from onnx import numpy_helper

from tvcore.formats import folders
from tvcore.formats.onnx import differences, feeds, to_model
from tvcore.model.case import Case, DataSet
from tvgen.export.accepted import right_value
from tvgen.export.allclose import tolerance
from tvgen.export.writer import Writer, write_json


class Format(Writer):
    losses = (
        "each element's own bound: a test has one rtol and one atol, wide enough for all",
        "the sign of a zero",
        "guards, poison, and all modes but plain",
    )
    keeps_variance = False

    def write(self, case: Case, data: DataSet) -> str:
        model, outputs = _model(case), folders.outputs(case, data)
        if met := differences(case.subject, data):
            raise NotImplementedError(met[0].summary)
        rtol, atol = tolerance(outputs)
        path = f"node/test_{folders.case_name(case)}_{folders.data_name(case, data)}"
        folder = self.new_folder(f"{path}/test_data_set_0")
        (folder.parent / "model.onnx").write_bytes(model)
        write_json(folder.parent / "data.json", {"rtol": rtol, "atol": atol})
        inputs = feeds(case.subject, data.inputs).values()
        for role, arrays in (("input", inputs), ("output", map(right_value, outputs))):
            for number, array in enumerate(arrays):
                tensor = numpy_helper.from_array(array)
                (folder / f"{role}_{number}.pb").write_bytes(tensor.SerializeToString())
        return path


@lru_cache(1)
def _model(case: Case) -> bytes:
    content: bytes = to_model(case.subject).SerializeToString()
    return content
