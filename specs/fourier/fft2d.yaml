op: fft2d
summary: The complex Fourier transform over the last two axes, without normalisation.
extends: _fourier
vary:
  inverse: [false, true]
inputs:
  input_imag: T[N, H, W]
outputs:
  output_real: T[N, H, W]
  output_imag: T[N, H, W]
attrs: {inverse: bool, local_bound: bool}
accuracy:
  dot_product:
    length: 2 * H * W
    accumulator: T
    local_bound: local_bound
    input:
      input_real: position([N, H, W], 1) * W + position([N, H, W], 2)
      input_imag: position([N, H, W], 1) * W + position([N, H, W], 2)
