"""Models, their runtimes and the Edge TPU."""
