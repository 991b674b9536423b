"""Runs an export on ONNX Runtime, with the loader and the comparison of ONNX's own test runner."""

import ctypes
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner
from onnxruntime.capi import onnxruntime_pybind11_state as errors


def listed(folder):
    return sorted(load_model_tests(str(folder), "node"), key=lambda test: test.name)


def tensors(test, role):
    folder = Path(test.model_dir, "test_data_set_0")
    count = len(list(folder.glob(f"{role}_*.pb")))
    files = [folder / f"{role}_{number}.pb" for number in range(count)]
    return [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def compare(test, outputs):
    expected = tensors(test, "output")
    assert [each.dtype for each in outputs] == [each.dtype for each in expected]
    Runner.assert_similar_outputs(_comparable(expected), _comparable(outputs), test.rtol, test.atol)


def _comparable(arrays):
    """NumPy 1's `allclose` raises on bfloat16 and fp8. float32 holds their values exactly."""
    if np.lib.NumpyVersion(np.__version__) >= "2.0.0":
        return arrays
    narrow = ("bfloat16", "float8")
    return [each.astype("f4") if each.dtype.name.startswith(narrow) else each for each in arrays]


def run(model, inputs):
    """The outputs, or None if the runtime has no kernel for the model."""
    onnx.checker.check_model(model, full_check=True)
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except errors.NotImplemented:
        return None
    pairs = zip(model.graph.input, inputs, strict=True)
    values = session.run_with_ort_values(None, {each.name: _value(array) for each, array in pairs})
    return [_array(each) for each in values]


def passes(test):
    """True, or False if the runtime has no kernel for it. A wrong result raises."""
    outputs = run(onnx.load(Path(test.model_dir, "model.onnx")), tensors(test, "input"))
    if outputs is not None:
        compare(test, outputs)
    return outputs is not None


# The runtime's binding knows no bfloat16 or fp8, so tensors cross as bits.
def _value(array):
    element = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
    bits = array.view(f"u{array.itemsize}")
    return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(bits, element)


def _array(value):
    content = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    dtype = onnx.helper.tensor_dtype_to_np_dtype(value.element_type())
    return np.frombuffer(content, dtype).reshape(value.shape())
