"""Bags, data sets, videos and images, as frames and readings."""
