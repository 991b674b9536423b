op: arithmetic_right_shift
summary: A shift to the right that keeps the sign, and may round halves up.
extends: [_shift, _integers]
vary:
  round: [true, false]
attrs: {round: bool}
data:
  - ties: {input1: ((2 * small + 1) << input2 >> 1) + jitter * coin}
