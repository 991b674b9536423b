op: equal
summary: Whether the two are equal. NaN equals nothing, and the two zeros are equal.
extends: [_binary, _numbers]
outputs:
  output: bool[*shape]
data:
  - random: {input2: "where(coin, input1, random)"}
  - close
  - small
  - wide
  - other_sign: {input2: -input1}
  - other_high_bits: {input1: small * 65536, input2: small * 65536, when: T == int32}
accuracy: exact
