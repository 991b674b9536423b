vary:
  epsilon: [1.0e-5, 1.0e-6, 1.0e-12, 0.125]
attrs: {epsilon: float32}
inplace: [input]
