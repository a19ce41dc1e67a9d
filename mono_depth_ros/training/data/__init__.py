"""What networks learn from: samples, augmentation and batches."""
