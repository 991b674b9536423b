op: attention
summary: The values' mean, weighted by a softmax of each query's scores against the keys.
extends: _fused
vary:
  B: small
  G: small
  sharing: {values: [1, 2, 3, 4], up_to: 32}  # Query heads for each key head.
  S: tails
  L: {values: tails, where: value > 1}  # With one key, the scores do not matter.
  D: {values: tails, up_to: 576}
  E: {values: tails, up_to: 576}
  gain: [1, 0.3, 2.5]
  by_depth: [true, false]
  softcap: [0.0, 1.5, 30.0]
  causal: [false, true]
  diagonal: {values: [FIRST, LAST, ABOVE, BELOW], when: causal}
  window: {values: [0, 1, 3, 8], up_to: 1024, when: causal}
  masking: [NONE, BOOLEAN, ADDED]
  mask_batch: {values: [false, true], when: masking != NONE}
  mask_heads: {values: [false, true], when: masking != NONE}
derive:
  H: G * sharing
  scale: gain / sqrt(D) if by_depth else gain
  offset: >
    0 if not causal or diagonal == FIRST else L - S if diagonal == LAST
    else L // 3 + 1 if diagonal == ABOVE else -(S // 3)
  mask_type: bool if masking == BOOLEAN else T
  MB: B if mask_batch else 1
  MH: H if mask_heads else 1
  # A larger case gets only the data sets whose faults depend on its size.
  modest: B * (G * L * (D + E) + H * S * (D + E + L)) < 50000
  j: position([B, G, L, 1], 2)
  d: position([B, G, L, D], 3)
  e: position([B, G, L, E], 3)
  head: position([B, G, 1, 1], 0) * G + position([B, G, 1, 1], 1)
  column: position([1, 1, S, L], 3)
  row: position([MB, MH, S, 1], 2) + position([MB, MH, S, 1], 1) + position([MB, MH, S, 1], 0)
  # With this query, a key's score is its first feature times `reach`.
  reach: min(1, 16 * abs(scale))
  probe: where(position([B, H, S, D], 3) == 0, reach / scale, 0)
  vast: highest(T) / 2 * min(1, abs(scale))
  # Values in which a key, or a block of keys, has a column to itself.
  each_key: where((j + head) % E == e, 1 + head / 4, 0)
  each_block: where(j * E // L == e, 1 + head / 4, 0)
  is_chosen: (j == 0) | (j == L // 2) | (j == L - 1) | one_per_row([B, G, L, 1], 2, 3)
  # The keys at the edges of the causal band, and those that one query sees at most.
  at_edge: (abs(j - offset - S / 2) < S / 2 + 2) | (abs(j - offset + window - S / 2) < S / 2 + 2)
  unseen: >
    j % 3 == 1 if masking != NONE
    else (j >= max(offset + S - 1, offset + 1)) | (j <= offset - (window or L + offset + 1))
inputs:
  query: T[B, H, S, D]
  key: T[B, G, L, D]
  value: T[B, G, L, E]
  mask: mask_type[MB, MH, S, L] if masking != NONE
outputs:
  output: T[B, H, S, E]
attrs: {scale: float32, softcap: float32, causal: bool, offset: int32, window: int32}
rules:
  heads_divide: H % G == 0
  mask_broadcasts: mask.shape == [] or MB in [1, B] and MH in [1, H]
  window_not_negative: window >= 0
  band_needs_causal: causal or offset == window == 0
# In a mask, what is 1 or more becomes true, and -inf false.
data:
  # Scores of few terms have tight bounds, and each column of the values shows a few keys alone.
  - lone_keys:
      query: where(row_peak | any_peak, plus_minus / scale / 2, 0)
      key: assorted
      value: where(one_per_row(value.shape, 2) | (chance < 1 / L), 2 + assorted / 2, 0)
      mask: where(chance < 0.2, -inf, 1 + abs(assorted) / 2)
  - rising:
      query: probe
      key: floor(j * min(L, 32) / L) * 6 / min(L, 32) / reach - 3 / reach
      value: each_block
      mask: 1
  - random: {query: assorted, key: assorted, value: assorted, mask: "where(chance < 0.25, -inf, 1 + abs(assorted))"}
  - equal_scores: {query: 0, key: 1, value: each_key, mask: "where(coin, -inf, 1)"}
  - at_the_edges: {query: 0, key: 1, value: each_key * at_edge, mask: 1, when: causal and L > 4 * E}
  # Few keys have any weight, so that each shows even where sums are in float16.
  - few_keys:
      query: probe
      key: where(is_chosen, 0, -30) / reach
      value: where(is_chosen, 2 + assorted / 2, 0)
      mask: 1
      when: L > 64
  - one_peak:
      query: probe
      key: where(one_per_row([B, G, L, 1], 2), 100, -20) / reach
      value: assorted
      mask: 1
  - steep_rise: {query: probe, key: "floor(j * min(L, 9) / L) * 30 / reach", value: each_block, mask: 1, when: modest}
  - steep_fall: {query: probe, key: "-floor(j * min(L, 9) / L) * 5 / reach", value: each_block, mask: 1, when: modest}
  - far_below: {query: probe, key: (2 * assorted - 120) / reach, value: each_key, mask: 1, when: modest}
  - lowest_scores:
      query: probe
      key: -vast * where(j == L - 1, 0.25, where(j == 0, 0.5, 1))
      value: each_key
      mask: where((column % 3 == 1) & (column < L - 1), -inf, 1)
      when: modest
  - large_hidden_keys:
      query: probe
      key: where(unseen, vast, assorted)
      value: where(unseen, min(highest(T) / 2, 2.0**80), 1 + assorted / 2)
      mask: where(column % 3 == 1, -inf, 1)
      when: (causal or masking != NONE) and modest
  - large_values: {query: 0, key: 1, value: abs(huge_squares), mask: 1}
  - hidden_start:
      query: probe
      key: assorted
      value: each_block
      mask: where(column < (L - 1) * (4 - row % 4) // 4, -inf, 1)
      when: masking != NONE
  - hidden_rows_and_ends:
      query: probe
      key: assorted
      value: each_block + 1 / 8
      mask: where((row % 3 == 1) | (column > L * (1 + row % 4) // 5), -inf, 1)
      when: masking != NONE
  - some_rows_see_a_tile:
      query: probe
      key: assorted
      value: each_block
      mask: where((column // 64 + row) % 3 == 0, -inf, 1)
      when: masking != NONE and L > 64
  - hidden_middle:
      query: probe
      key: assorted
      value: each_block
      mask: where((column > row % 2) & (column < L - 2 - row % 3), -inf, 1)
      when: masking != NONE and modest
  # A finite mask hides nothing: it is added to the scores.
  - finite_mask:
      query: probe
      key: where(j % 2, 0, assorted)
      value: each_key
      mask: where(row % 2, where(coin, -10000, 0), -(L - 1 - column) * 4 / L - 12 * (row % 4))
      when: masking == ADDED and modest
cover:
  - T, causal, masking, softcap > 0, sharing > 1
  - diagonal, window > 0, S > 1, L > 16, masking
  - B > 1, G > 1, sharing > 1, masking, mask_batch, mask_heads
work: B * H * S * L * (D + E + 100)
fast_paths:
  - {S: 1}
  - {L: 1}
  - {D: 64, E: 64}
cases:
  # Prompts, whose queries and keys both span several tiles.
  - {B: 2, G: 2, sharing: 2, S: 19, L: 35, D: 16, E: 16, causal: true, diagonal: LAST, masking: BOOLEAN, mask_batch: true}
  - {S: 131, L: 131, D: 64, E: 64, causal: true}
  - {S: 67, L: 200, D: 32, E: 40, causal: true, diagonal: LAST, window: 70}
  - {S: 140, L: 70, D: 24, E: 24, causal: true, diagonal: LAST, softcap: 30.0}
  - {sharing: 2, S: 35, L: 150, D: 80, E: 80, masking: ADDED, mask_heads: true, softcap: 30.0}
  - {B: 2, S: 17, L: 77, D: 96, E: 96, masking: BOOLEAN, mask_batch: true}
  - {S: 260, L: 260, D: 8, E: 8, causal: true, window: 128}
  - {S: 19, L: 520, D: 8, E: 8, masking: BOOLEAN, by_depth: false}
  - {S: 19, L: 300, D: 8, E: 8, masking: ADDED, causal: true, diagonal: LAST}
  # Decoding: one query, or a few, against many keys.
  - {G: 2, sharing: 4, S: 1, L: 131, D: 128, E: 128, causal: true, diagonal: LAST}
  - {sharing: 2, S: 1, L: 140, D: 256, E: 256, softcap: 30.0, masking: ADDED}
  - {sharing: 3, S: 4, L: 67, D: 192, E: 128, causal: true, diagonal: LAST}
  - {B: 2, G: 2, sharing: 7, S: 1, L: 520, D: 16, E: 16, masking: BOOLEAN, mask_batch: true}
  - {sharing: 2, S: 3, L: 1100, D: 16, E: 16, causal: true, diagonal: LAST, window: 512}
  - {sharing: 2, S: 1, L: 2100, D: 8, E: 8, causal: true, diagonal: LAST, window: 1021}
  - {sharing: 4, S: 1, L: 1030, D: 128, E: 128, masking: ADDED}
  - {sharing: 4, S: 1, L: 4099, D: 64, E: 64, causal: true, diagonal: LAST}
  # Windows much shorter than the keys, so that most of a split kernel's shares are empty.
  - {sharing: 2, S: 1, L: 2100, D: 8, E: 8, causal: true, diagonal: LAST, window: 3}
  - {S: 1, L: 8300, D: 4, E: 4, causal: true, diagonal: LAST, window: 33}
  - {S: 1, L: 4500, D: 8, E: 8, masking: BOOLEAN}
