"""Trains networks as pure functions compiled by XLA. The only package that imports TensorFlow.

Every array has a leading *lane* axis: a program trains several trials side by side, and the
lanes never mix. Shapes use L lanes, T time steps, B samples, F input values and H units.
"""

import os

# TensorFlow reads these once, as it loads.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# Unrolled, a loop over a batch of 16 would lose its vectors, and take longer to compile.
os.environ.setdefault(
    "XLA_FLAGS",
    "--xla_cpu_prefer_vector_width=512 --xla_cpu_parallel_codegen_split_count=1 "
    "--xla_cpu_scheduler_type=CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED "
    "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling=true",
)
