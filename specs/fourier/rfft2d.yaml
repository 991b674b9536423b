op: rfft2d
summary: The first W/2 + 1 columns of a real tensor's Fourier transform.
extends: _fourier
outputs:
  output_real: T[N, H, W // 2 + 1]
  output_imag: T[N, H, W // 2 + 1]
attrs: {local_bound: bool}
accuracy:
  dot_product:
    length: H * W
    accumulator: T
    local_bound: local_bound
    input:
      input_real: position([N, H, W], 1) * W + position([N, H, W], 2)
