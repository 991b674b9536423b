types:
  - {T: bool, profile: PRO-INT or PRO-FP}
