"""Poses, the transform tree and the rectified view."""
