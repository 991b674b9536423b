types:
  - {T: [float32, float16, bfloat16]}
accuracy: derived
