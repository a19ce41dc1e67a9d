"""Decoding, camera health and colour restoration."""
