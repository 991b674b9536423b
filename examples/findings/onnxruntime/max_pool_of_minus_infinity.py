"""MaxPool of a float32 window that holds only -inf gives the lowest finite value."""

import sys

import numpy as np
import onnx
import onnxruntime as ort

MODEL = """
<ir_version: 10, opset_import: ["": 22]>
main (float[1, 1, 1, 2] x) => (float[1, 1, 1, 1] y) {
    y = MaxPool <kernel_shape = [1, 2]> (x)
}
"""
session = ort.InferenceSession(onnx.parser.parse_model(MODEL).SerializeToString())
inputs = {"x": np.full((1, 1, 1, 2), -np.inf, np.float32)}
right, actual = -np.inf, session.run(None, inputs)[0].item()
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
