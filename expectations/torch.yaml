# PyTorch 2.13.0, eager, on x86-64. Each name is a script in examples/findings/torch.

- reason: "max_pool_of_int8_raises: channels-last pooling counts pixels in the element's own type."
  op: max_pool2d
  id: ["max_pool2d/int8/*", "max_pool2d/int16/*"]
  status: crash

- reason: "erf_of_small_bfloat16: an approximation with an absolute error loses small results."
  op: erf
  id: "erf/bfloat16/*"
  within: 3e-7
  expected: -1e-4 to 1e-4
