# One tensor shape, of any rank.
vary:
  rank: 0..6
  shape: {rank: rank, tails: [-1]}
cases:
  - {shape: [2, 17, 33]}  # Tails on two axes, and room for every special value in each lane.
