format: 1
network: {encoder: v4, decoder: outline, input: [96, 128], output: [96, 128]}
start: light_pretrained
batch: {dives: 14, photos_underwater: 10, photos_outdoor+water: 3, flights+water: 3, rooms+water: 2}
scenes: {dives: 500, flights: 700, rooms: 1300}
steps: 4000
learning_rate: 0.001
restored_share: 0.15
pasted_share: 0.15
silted_share: 0.14
outline_weight: 2
exports: {underwater: int8_float_head, underwater_tpu: int8}
facts:
  description: "Under water, raw or restored; measure its scale"
  void: unknown
  min_depth: 0.2
  max_depth: 30
  scale_error: 0.5
