extends: softmax
cases:
  - {T: float32, shape: [2, 3], axis: 1}
