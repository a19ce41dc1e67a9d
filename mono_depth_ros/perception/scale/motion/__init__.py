"""Metres from motion: features tracked in the image, and triangulated with the odometry."""
