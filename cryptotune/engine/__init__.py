"""Trains networks as pure functions compiled by XLA. The only package that imports TensorFlow.

Every array has a leading *lane* axis: a program trains several trials side by side, and the
lanes never mix. Shapes use L lanes, T time steps, B samples, F input values and H units.
"""

import os

# TensorFlow reads these once, as it loads.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
