types:
  - {T: [int8, int16, int32], profile: PRO-INT}
