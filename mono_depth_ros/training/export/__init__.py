"""From trained weights to checked .tflite files."""
