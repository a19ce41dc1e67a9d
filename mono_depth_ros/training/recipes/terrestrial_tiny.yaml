format: 1
network: {encoder: v4, decoder: light}
start: light_pretrained
batch: {nyu: 7, nyu_video: 1, photos_indoor: 26, outdoor: 3, photos_outdoor: 5, rooms: 4, flights: 2}
scenes: {rooms: 400, flights: 200, cutouts: 60}
steps: 1300
learning_rate: 0.0005
widened_share: 0.05
pasted_share: 0.15
outline_weight: 3
exports: {terrestrial_tiny: int8_float_head}
facts: {description: "Indoors and outdoors; the fastest", min_depth: 0.2, max_depth: 65}
