# Shape operators come from the TOSA 1.1 draft. Their values fit in 32 bits.
types:
  - {profile: EXT-SHAPE}
vary:
  length: {values: [0, 1, 2, 6], up_to: 16}
outputs:
  output: shape[length]
data: [wide, small, edges, specials, random]
accuracy: exact
