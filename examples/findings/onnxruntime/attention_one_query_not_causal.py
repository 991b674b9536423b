"""With one query and a cache, Attention ignores is_causal, and the query sees later keys too."""

import sys

import numpy as np
import onnx
import onnxruntime as ort

MODEL = """
<ir_version: 11, opset_import: ["": 23]>
main (float[1, 1, 1, 1] q, float[1, 1, 2, 1] k, float[1, 1, 2, 1] v, float[1, 1, 1, 1] past)
    => (float[1, 1, 1, 1] y, float[1, 1, 3, 1] keys, float[1, 1, 3, 1] values) {
    y, keys, values = Attention <is_causal = 1> (q, k, v, , past, past)
}
"""
model = onnx.parser.parse_model(MODEL)
values = {"q": [0], "k": [0, 0], "v": [0, 9], "past": [0]}
inputs = {name: np.float32(numbers).reshape(1, 1, -1, 1) for name, numbers in values.items()}
# The query is at place 1, so it sees the past key and the first new one, whose values are 0.
right, actual = 0, ort.InferenceSession(model.SerializeToString()).run(["y"], inputs)[0].item()
print(f"right {right}, actual {actual}")
sys.exit(0 if actual == right else 1)
