"""XLA's options. They hold for a whole process, so they are set only in cryptotune's own."""

import os

_CPU_OPTIONS = [
    # Unrolled, a loop over a batch of 16 would lose its vectors, and take longer to compile.
    "xla_cpu_disable_loop_unrolling=true",
    # The older code generator takes a third less time, and its code is as fast.
    "xla_cpu_disable_new_fusion_emitters=true",
    # Without this, some of its kernels that work in place would go value by value.
    "-hoist-runtime-checks=false",
    # A loop that calls no library becomes one kernel, whatever its size.
    f"xla_cpu_small_while_loop_byte_threshold={2**40}",
]
XLA_FLAGS = (
    "--xla_cpu_prefer_vector_width=512 --xla_cpu_parallel_codegen_split_count=1 "
    "--xla_cpu_scheduler_type=CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED "
    f"--xla_backend_extra_options={','.join(_CPU_OPTIONS)}"
)


def set_flags() -> None:
    """Call it before anything is compiled. The user's own flags come last, and so prevail."""
    own = os.environ.get("XLA_FLAGS", "").removeprefix(XLA_FLAGS).strip()
    if not own or own.startswith("--"):  # XLA takes anything else for the name of a file of flags.
        os.environ["XLA_FLAGS"] = f"{XLA_FLAGS} {own}"
