format: 1
network: {encoder: dinov2, decoder: pyramid, input: [192, 256], output: [96, 128]}
start: large_permissive
batch: {nyu: 3, outdoor: 1, rooms: 2, flights: 1, dives: 1}
scenes: {rooms: 500, flights: 250, dives: 250}
steps: 1500
learning_rate: 0.001
pasted_share: 0.3
seed: 1
exports: {large: int8_weights}
facts:
  description: "Land and water, with outlines; the most accurate"
  min_depth: 0.15
  max_depth: 65
