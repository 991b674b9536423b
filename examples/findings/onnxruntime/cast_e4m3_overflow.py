"""Cast to float8e4m3fn with saturate=0 saturates from 480 up to 496.

ONNX's table for Cast gives NaN for all that rounds beyond 448.
"""

import sys

import numpy as np
import onnx
import onnxruntime as ort

MODEL = """
<ir_version: 10, opset_import: ["": 22]>
main (float[1] x) => (float[1] y) {
    narrow = Cast <to = 17, saturate = 0> (x)
    y = Cast <to = 1> (narrow)
}
"""
session = ort.InferenceSession(onnx.parser.parse_model(MODEL).SerializeToString())
inputs = {"x": np.float32([480])}
right, actual = np.nan, session.run(None, inputs)[0].item()
print(f"right {right}, actual {actual}")
sys.exit(0 if np.isnan(actual) else 1)
