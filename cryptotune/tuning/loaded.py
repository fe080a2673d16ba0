"""The engine as a worker loads it. Loading looks for no device, so Ray may still assign one."""

import gc

from cryptotune.imports import collect_less, hiding

collect_less()
with hiding("jax", "matplotlib", "scipy", "sklearn"):
    from cryptotune.engine import devices, keras_model, program, training
gc.freeze()

__all__ = ["devices", "keras_model", "program", "training"]
