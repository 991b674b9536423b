op: intdiv
summary: The quotient, rounded toward zero.
extends: _binary
types:
  - {T: int32, profile: PRO-INT or PRO-FP}
limits:
  input1: {then: "where((input1 == lowest(T)) & any(input2 == -1), input1 + 1, input1)"}
  input2: {then: "where(input2 == 0, 3, input2)"}
data:
  - random: {input2: wide}
  - extremes: {input2: abs(edges)}
  - near_multiples: {input1: input2 * (wide >> 16) + jitter, input2: wide >> 16}
accuracy: exact
