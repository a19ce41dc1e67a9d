format: 1
network: {encoder: v4, decoder: light, input: [192, 256], output: [96, 128]}
start: light_pretrained
batch: {nyu: 4, nyu_video: 1, photos_indoor: 14, outdoor: 2, photos_outdoor: 3, rooms: 5, flights: 3}
scenes: {rooms: 1300, flights: 700, cutouts: 200}
steps: 6500
learning_rate: 0.001
widened_share: 0.05
pasted_share: 0.3
thickest_pole: 0.2
outline_weight: 4
exports: {terrestrial: int8_float_head, terrestrial_tpu: int8}
facts: {description: "Indoors and outdoors, with outlines and sky", min_depth: 0.2, max_depth: 65}
