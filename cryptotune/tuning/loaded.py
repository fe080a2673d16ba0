"""The engine as a worker loads it. Loading looks for no device, so Ray may still assign one."""

import gc
import os

from cryptotune.imports import claim_process, loading_keras

os.environ.setdefault("OMP_NUM_THREADS", "1")  # Ray would set it only after NumPy has read it.
claim_process()
with loading_keras():
    from cryptotune.engine import devices, keras_model, program, training
gc.freeze()

__all__ = ["devices", "keras_model", "program", "training"]
