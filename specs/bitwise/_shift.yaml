extends: _binary
types:
  - {T: [int8, int16, int32], profile: PRO-INT or PRO-FP}
limits:
  input2: 0..bits(T) - 1
data:
  - specials: {input2: random}
  - extremes
accuracy: exact
