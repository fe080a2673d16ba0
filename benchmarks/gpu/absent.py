"""Compiles a StableHLO program for an NVIDIA card that is not there, and prints the result.

It runs in an environment of its own, with JAX's CUDA plugin and NVIDIA's compiler from pip.
"""

import argparse
import json
import os
import sys
from importlib.util import find_spec
from typing import NamedTuple

KIB, MIB, GIB = 2**10, 2**20, 2**30


class Card(NamedTuple):
    """Close to NVIDIA's data sheets. XLA weighs its fusions by these."""

    capability: tuple[int, int]
    multiprocessors: int
    float_units: int
    threads: int
    shared_bytes: int
    """This and the two above are for each multiprocessor."""
    gigahertz: float
    cache_bytes: int
    memory_bytes: int
    bytes_a_second: int


CARDS = {
    "T4": Card((7, 5), 40, 64, 1024, 64 * KIB, 1.59, 4 * MIB, 15 * GIB, 320 * 10**9),
    "L4": Card((8, 9), 58, 128, 1536, 100 * KIB, 2.04, 48 * MIB, 22 * GIB, 300 * 10**9),
    "H100": Card((9, 0), 132, 128, 2048, 228 * KIB, 1.98, 50 * MIB, 79 * GIB, 3350 * 10**9),
}


def description(name: str) -> str:
    """The card as the text of XLA's GpuTargetConfigProto."""
    card = CARDS[name]
    major, minor = card.capability
    facts = {
        "cuda_compute_capability": f"{{major: {major} minor: {minor}}}",
        "core_count": card.multiprocessors,
        "fpus_per_core": card.float_units,
        "threads_per_core_limit": card.threads,
        "shared_memory_per_core": card.shared_bytes,
        # From Ampere on, CUDA keeps a kilobyte for itself.
        "shared_memory_per_block_optin": card.shared_bytes - KIB * (major >= 8),
        "clock_rate_ghz": card.gigahertz,
        "l2_cache_size": card.cache_bytes,
        "device_memory_size": card.memory_bytes,
        "memory_bandwidth": card.bytes_a_second,
        "shared_memory_per_block": 48 * KIB,
        "threads_per_warp": 32,
        "threads_per_block_limit": 1024,
        **{f"registers_per_{unit}_limit": 2**16 for unit in ("core", "block")},
        **{f"block_dim_limit_{axis}": 2 ** (31 if axis == "x" else 16) - 1 for axis in "xyz"},
        **{f"thread_dim_limit_{axis}": 64 if axis == "z" else 1024 for axis in "xyz"},
        **{f"{part}_version": '"12.8.0"' for part in ("runtime", "driver", "compile_time_toolkit")},
        "dnn_version": '"9.10.0"',
    }
    info = " ".join(f"{key}: {value}" for key, value in facts.items())
    return f'platform_name: "CUDA" device_description_str: "{name}" gpu_device_info {{{info}}}'


def compile_for(name: str, program: str) -> dict:
    """The optimised HLO, and the bytes of all its buffers."""
    from jax._src.lib import xla_client
    from jax.experimental.topologies import get_topology_desc
    from jax.extend.backend import get_compile_options
    from jax.extend.mlir import ir
    from jax.interpreters.mlir import make_ir_context

    topology = get_topology_desc(platform="cuda", target_config=description(name), topology="1x1x1")
    devices, options = xla_client.DeviceList(tuple(topology.devices)), get_compile_options(1, 1)
    with make_ir_context():
        built = topology.devices[0].client.compile(ir.Module.parse(program), devices, options)
    sizes = built.get_compiled_memory_stats()
    memory = sizes.argument_size_in_bytes + sizes.output_size_in_bytes + sizes.temp_size_in_bytes
    return {"hlo": built.hlo_modules()[0].to_string(), "memory_bytes": memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("card", choices=CARDS)
    card = parser.parse_args().card
    (cuda,) = find_spec("nvidia.cu13").submodule_search_locations
    os.environ["JAX_PLATFORMS"] = "cpu"
    # Without a card, there is nothing on which to time the candidates for a kernel.
    own = f" --xla_gpu_autotune_level=0 --xla_gpu_cuda_data_dir={cuda}"
    os.environ["XLA_FLAGS"] = os.environ.get("XLA_FLAGS", "") + own
    json.dump(compile_for(card, sys.stdin.read()), sys.stdout)


if __name__ == "__main__":
    main()
