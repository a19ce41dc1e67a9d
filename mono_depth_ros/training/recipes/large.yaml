format: 1
network: {encoder: dinov2, decoder: pyramid, input: [224, 288], output: [112, 144]}
start: large_permissive
batch: {nyu: 4, outdoor: 2, rooms: 1, flights: 1, dives: 1}
scenes: {rooms: 500, flights: 250, dives: 250}
steps: 1300
learning_rate: 0.0007
pasted_share: 0.25
silted_share: 0.015
seed: 1
exports: {large: int8_weights}
facts:
  description: "Land and water, with outlines; the most accurate"
  min_depth: 0.15
  max_depth: 65
