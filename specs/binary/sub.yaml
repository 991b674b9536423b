op: sub
summary: The difference of two broadcast tensors.
extends: add
limits:
  input2: {range: input1 - highest(T)..input1 - lowest(T), when: T == int32}
data:
  - cancelling: {input1: close, input2: close}
