format: 1
network: {encoder: v4, decoder: light}
start: terrestrial
batch: {dives: 20, photos_underwater: 18, photos_outdoor+water: 4, outdoor+water: 2, nyu+water: 4}
restored_share: 0.2
steps: 3000
learning_rate: 0.001
exports: {underwater: int8_float_head, underwater_tpu: int8}
facts:
  description: "Under water, raw or restored; anchor its scale"
  void: unknown
  min_depth: 0.2
  max_depth: 30
  scale_error: 0.5
