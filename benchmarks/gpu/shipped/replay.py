"""Runs a bundle's programs through JAX's client, and prints a line of JSON for each."""

import argparse
import hashlib
import json
import math
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
from contents import Bundle, Program, device_name, sampled
from jax.extend.backend import get_compile_options

BATCHES, STEPS = -3, -2
"""Their places among the arguments of a program that trains."""
FEWEST_CALLS = 3


def _passes(count: int) -> str:
    return (
        "precision = [DEFAULT, DEFAULT], algorithm = <lhs_precision_type = bf16, "
        "rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, "
        f"rhs_component_count = 1, num_primitive_operations = {count}, "
        "allow_imprecise_accumulation = false>"
    )


PRECISIONS = {
    "float32": "precision = [HIGHEST, HIGHEST]",
    "tf32": "precision = [DEFAULT, DEFAULT]",
    "bf16x3": _passes(3),
    "bf16": _passes(1),
}


def at_precision(text: str, precision: str) -> str:
    changed, count = re.subn(re.escape(PRECISIONS["float32"]), PRECISIONS[precision], text)
    if count != text.count("stablehlo.dot_general"):
        raise ValueError("The program has a product that is not in full float32.")
    return changed


class Replay:
    """A compiled program."""

    def __init__(self, bundle: Bundle, program: Program, precision: str) -> None:
        self._bundle, self._program = bundle, program
        text, device = at_precision(bundle.text(program), precision), jax.devices()[0]
        began = time.perf_counter()
        self._executable = device.client.compile_and_load(text, [device], get_compile_options(1, 1))
        self._compile_seconds = time.perf_counter() - began

    def measure(self, samples: int, seconds: float) -> dict:
        """Its deviations; and, given some `seconds`, the time of a step."""
        arguments = [jax.device_put(self._bundle.array(x)) for x in self._program.arguments]
        results = self._run(arguments)
        measured = {
            "compile_seconds": self._compile_seconds,
            "deviations": self._deviations(arguments, results),
            "hash": hashlib.sha256(b"".join(np.asarray(x).tobytes() for x in results)).hexdigest(),
            "repeats": all(map(np.array_equal, results, self._run(arguments))),
        }
        if seconds and self._program.epochs and self._program.roles:
            measured["step_seconds"] = self._step_seconds(arguments, samples, seconds)
        return measured

    def _run(self, arguments: list) -> list:
        return jax.block_until_ready(self._executable.execute(arguments))

    def _deviations(self, arguments: list, results: list) -> dict[str, float]:
        """Each is that of the worst lane."""
        program, last = self._program, np.asarray(results[-1])
        expected = {kind: self._bundle.array(x) for kind, x in program.expected.items()}
        if not program.epochs:
            return {"forecasts": _distance(last[0], expected["forecasts"], 0)}
        errors = last[: int(arguments[STEPS])].reshape(program.epochs, -1, program.lanes)
        start, end = (sampled(slots[: len(results) - 1 : 3]) for slots in (arguments, results))
        return {
            "weights": _distance(end, expected["weights"], start),
            "losses": float(np.abs(errors.sum(1, dtype=float).T / expected["losses"] - 1).max()),
        }

    def _step_seconds(self, arguments: list, samples: int, seconds: float) -> float:
        """From calls of one epoch, as early stopping makes them; shorter ones if those are slow."""
        batches, given = np.asarray(arguments[BATCHES]), int(arguments[STEPS])
        arguments[BATCHES] = jax.device_put(np.resize(batches[:given], batches.shape))

        def timed(steps: int) -> float:
            arguments[STEPS] = jax.block_until_ready(jax.device_put(np.int32(steps)))
            began = time.perf_counter()
            self._run(arguments)
            return (time.perf_counter() - began) / steps

        epoch = math.ceil(samples / self._program.batch_size)
        steps = min(epoch, math.ceil(seconds / FEWEST_CALLS / timed(given)))
        times = []
        while len(times) < FEWEST_CALLS or sum(times) * steps < seconds / 2:
            times.append(timed(steps))
        return statistics.median(times)


def _distance(found: np.ndarray, expected: np.ndarray, origin: np.ndarray | float) -> float:
    """From `expected`, as a share of how far that lies from `origin`."""
    error, scale = (np.linalg.norm(x - expected, axis=1) for x in (found, origin))
    return float((error / scale).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--precision", choices=PRECISIONS, required=True)
    parser.add_argument("--seconds", type=float, required=True, help="for timing each; 0 for none")
    parser.add_argument("--threads", type=int, required=True, help="that compile side by side")
    options = parser.parse_args()
    bundle = Bundle()
    manifest = bundle.manifest()
    by_name = {program.name: program for program in manifest.programs}
    device = device_name(jax)

    for first in range(0, len(options.names), options.threads):
        names = options.names[first : first + options.threads]
        with ThreadPoolExecutor(options.threads) as pool:  # All end before any is timed.
            replays = [pool.submit(Replay, bundle, by_name[n], options.precision) for n in names]
        for name, replay in zip(names, replays, strict=True):
            try:
                measured = replay.result().measure(manifest.samples, options.seconds)
            except jax.errors.JaxRuntimeError as error:
                measured = {"error": str(error).splitlines()[0][:200]}
            print(json.dumps({"name": name, "device": device} | measured), flush=True)


if __name__ == "__main__":
    main()
