format: 1
network: {encoder: dinov2, decoder: tokens, input: [192, 256], output: [48, 64]}
batch: {nyu: 7, outdoor: 2, flights: 1}
steps: 1600
learning_rate: 0.0015
exports: {teacher: float32}
