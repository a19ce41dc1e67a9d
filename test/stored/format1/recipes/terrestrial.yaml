format: 1
network: {encoder: v4, decoder: light}
batch: {nyu: 11, nyu_video: 1, photos_indoor: 37, outdoor: 6, photos_outdoor: 6, flights: 3}
steps: 37000
learning_rate: 0.001
widened_share: 0.06
exports: {terrestrial: int8_float_head, terrestrial_tpu: int8}
facts: {description: "Indoors and outdoors, with uncertainty and sky", min_depth: 0.2, max_depth: 65}
