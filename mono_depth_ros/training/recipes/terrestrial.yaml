format: 1
network: {encoder: v4, decoder: outline, input: [96, 128], output: [96, 128]}
start: light_pretrained
batch: {nyu: 6, nyu_video: 1, photos_indoor: 20, outdoor: 3, photos_outdoor: 5, rooms: 8, flights: 5}
scenes: {rooms: 1300, flights: 700, cutouts: 200}
steps: 6000
learning_rate: 0.001
widened_share: 0.05
pasted_share: 0.3
outline_weight: 6
exports: {terrestrial: int8_float_head, terrestrial_tpu: int8}
facts: {description: "Indoors and outdoors, with outlines and sky", min_depth: 0.2, max_depth: 65}
