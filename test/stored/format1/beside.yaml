output: log_depth
mean: [127.5, 127.5, 127.5]
std: [64.0, 64.0, 64.0]
description: A wall at 2 m
uncertainty_channel: 1
void_channel: 2
void: unknown
min_depth: 0.2
max_depth: 60.0
focal: 48.0
focal_exponent: 0.5
scale_error: 0.3
format: 1
