"""Checks the engine's programs on this machine's card, and times them beside Keras on JAX.

It needs JAX, and neither TensorFlow nor a network. Without a card it uses the CPU.
"""

import argparse
import math
import os
import shutil
import sys
import tempfile
import time
import zipfile
from contextlib import ExitStack
from pathlib import Path

import tables
from child import Child
from contents import Bundle, Manifest, Program

ENGINE = ("float32", "")
VARIANTS = {
    "autotuned": ("float32", "--xla_gpu_deterministic_ops=false"),
    "one-graph": ("float32", "--xla_gpu_enable_command_buffer=+WHILE"),
    "tf32": ("tf32", ""),
    "bfloat16": ("bf16", ""),
    "bfloat16x3": ("bf16x3", ""),
}
"""The precision of the products, and the flags that follow the engine's."""
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
USUAL_LANES = 16
"""The variants are timed at this width alone, so that each gets past its compiles."""
RECOMPILED = 4
"""So many programs are compiled again in another process, which must give the same bits."""
DIED = "Its process ended, with the message above."


def replayed(
    manifest: Manifest,
    programs: list[Program],
    variant: tuple[str, str],
    seconds: float,
    end: float,
) -> tables.Results:
    """What each program gave by the time `end`. Those not reached are left out."""
    (precision, flags), names, results = variant, [program.name for program in programs], {}
    arguments = [*names, "--precision", precision, "--seconds", seconds, "--threads", CORES]
    settings = {"XLA_FLAGS": f"{manifest.flags} {os.environ.get('XLA_FLAGS', '')} {flags}"}
    with Child("replay.py", arguments, settings, end) as child:
        try:
            for name in names:
                results[name] = child.answer()
        except ChildProcessError:
            results = {name: {"error": DIED} for name in names} | results
        except TimeoutError:
            pass
    return results


def unpack_wheels(folder: Path) -> None:
    """Those that suit this Python. It may have no pip."""
    python = "cp{}{}".format(*sys.version_info)
    for wheel in (Bundle().folder / "wheels").glob("*.whl"):
        if wheel.name.split("-")[-2] in ("none", python):
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(folder)


def fitted(
    grid: list[Program], device: str, processes: int, seconds: float, end: float
) -> tables.Peer:
    """Keras's times for each model and batch size, with ever more processes while that helps."""
    counts, peer = [2**power for power in range(processes.bit_length())], {}
    with tempfile.TemporaryDirectory() as site, ExitStack() as stack:
        unpack_wheels(Path(site))
        path = os.pathsep.join(filter(None, [site, os.environ.get("PYTHONPATH")]))
        settings = {"PYTHONPATH": path, "OMP_NUM_THREADS": "1"}
        settings |= {
            "JAX_COMPILATION_CACHE_DIR": f"{site}/cache",
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
        children = [
            stack.enter_context(Child("fit.py", [], settings, end)) for _ in range(counts[-1])
        ]

        def epoch_seconds(count: int, *order: object) -> list[float]:
            for child in children[:count]:
                child.tell(order)
            answers = [child.answer() for child in children[:count]]
            if elsewhere := {answer["device"] for answer in answers} - {device}:
                sys.exit(f"Keras ran on {elsewhere.pop()}, and the engine on {device}.")
            return [answer["epoch_seconds"] for answer in answers]

        try:
            for kind in dict.fromkeys((program.model, program.batch_size) for program in grid):
                # One tunes its kernels on a quiet card, and the others get them from the cache.
                (first,), shared = epoch_seconds(1, *kind, 0), {}
                epoch_seconds(len(children), *kind, 0)
                for count in counts:
                    shared[count] = 1 / sum(1 / x for x in epoch_seconds(count, *kind, seconds))
                    if shared[count] > 1.1 * min(shared.values()):
                        break
                best = min(shared, key=shared.get)
                peer[kind] = tables.Fit(best, shared[best], first)
        except ChildProcessError:
            sys.stderr.write(f"Keras failed. {DIED}\n")
        except TimeoutError:
            pass
    return peer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare results, and time nothing")
    parser.add_argument("--minutes", type=float, default=7.5, help="the most that timing may take")
    parser.add_argument("--seconds", type=float, default=1, help="about how long each is timed")
    parser.add_argument("--processes", type=int, default=min(CORES, 16), help="Keras's most")
    parser.add_argument("--variants", nargs="*", choices=VARIANTS, default=list(VARIANTS))
    options = parser.parse_args()
    manifest, began = Bundle().manifest(), time.monotonic()
    seconds, end = (
        (0, math.inf) if options.check else (options.seconds, began + 60 * options.minutes)
    )

    def share(part: float) -> float:
        """The time at which that part of what is left will have passed."""
        return time.monotonic() + part * (end - time.monotonic())

    results = replayed(manifest, manifest.programs, ENGINE, seconds, share(0.4))
    passed = tables.print_check(manifest.programs, results)
    if shutil.which("nvidia-smi") and tables.device_of(results).startswith("cpu"):
        print("This machine has NVIDIA's driver, but JAX used the CPU. Install JAX's CUDA build.")
        passed = "JAX_PLATFORMS" in os.environ and passed  # The CPU may have been asked for.
    if options.check:
        again = replayed(manifest, manifest.programs[:RECOMPILED], ENGINE, 0, end)
        passed &= tables.print_recompiled(results, again)
    else:
        grid, widths = ([p for p in manifest.programs if r in p.roles] for r in ("grid", "widths"))
        peer = fitted(grid, tables.device_of(results), options.processes, seconds, share(0.75))
        tables.print_grid(grid, manifest.samples, results, peer)
        variants = {"engine": results}
        usual = [program for program in widths if program.lanes == USUAL_LANES] or widths
        for name in options.variants:
            # With equal shares of a short time, none might get past its compiles.
            until = share(1 if name == options.variants[-1] else 0.5)
            variants[name] = replayed(manifest, usual, VARIANTS[name], seconds / 2, until)
        tables.print_widths(widths, variants)
        if not all(p.name in results and (p.model, p.batch_size) in peer for p in grid):
            print("\nThe grid is incomplete. Give more --minutes.")
            passed = False
    print(f"\nIt took {time.monotonic() - began:.0f} s on {CORES} cores.")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
