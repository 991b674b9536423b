types:
  - {T: [float32, float16, bfloat16]}
data_per_case: 5
accuracy: derived
