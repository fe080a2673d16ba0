"""XLA's options. They hold for a whole process, so they are set only in cryptotune's own."""

import os

OLDER_GENERATOR = "xla_cpu_disable_new_fusion_emitters=true"
"""It takes a third less time than the newer one, and its code is as fast."""
_CPU_OPTIONS = [
    # Unrolled, a loop over a batch of 16 would lose its vectors, and take longer to compile.
    "xla_cpu_disable_loop_unrolling=true",
    OLDER_GENERATOR,
    # Without this, some of its kernels that work in place would go value by value.
    "-hoist-runtime-checks=false",
    # A loop that calls no library becomes one kernel, whatever its size.
    f"xla_cpu_small_while_loop_byte_threshold={2**40}",
]
DETERMINISTIC = "xla_gpu_deterministic_ops"
"""Without it, XLA times a card's kernels at each compile and may pick some that round otherwise."""


def flags(without: str = "", deterministic: bool = True) -> str:
    """Ours, as XLA reads them from XLA_FLAGS."""
    options = ",".join(option for option in _CPU_OPTIONS if option != without)
    return (
        "--xla_cpu_prefer_vector_width=512 --xla_cpu_parallel_codegen_split_count=1 "
        "--xla_cpu_scheduler_type=CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED "
        f"--{DETERMINISTIC}={str(deterministic).lower()} "
        f"--xla_backend_extra_options={options}"
    )


def users_flags() -> str:
    """What the environment holds besides ours. XLA ends the process over a mistake in them."""
    return os.environ.get("XLA_FLAGS", "").removeprefix(flags()).strip()


def set_flags() -> None:
    """Call it before anything is compiled. The user's own flags come last, and so prevail."""
    own = users_flags()
    if not own or own.startswith("--"):  # XLA takes anything else for the name of a file of flags.
        os.environ["XLA_FLAGS"] = f"{flags()} {own}"
