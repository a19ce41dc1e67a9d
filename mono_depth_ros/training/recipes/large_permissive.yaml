format: 1
network: {encoder: dinov2, decoder: pyramid, input: [224, 288], output: [112, 144]}
batch: {rooms: 4, flights: 2, dives: 2}
scenes: {rooms: 500, flights: 250, dives: 250}
steps: 1200
learning_rate: 0.001
silted_share: 0.02
exports: {large_permissive: int8_weights}
facts:
  description: "Land and water, trained on renders alone; commercial use is allowed"
  min_depth: 0.15
  max_depth: 65
  scale_error: 0.7
