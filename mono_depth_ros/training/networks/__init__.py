"""Encoders, decoders and their stored weights."""
