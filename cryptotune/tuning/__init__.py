"""Packing and the Tune runner. Importing this package loads neither Ray nor TensorFlow."""
