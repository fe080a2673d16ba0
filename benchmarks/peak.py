"""Prints the float32 operations a second that one worker's device reaches on a large product."""

import os
import statistics
import time

from cryptotune.tuning.session import WORKER_SETTINGS

os.environ.update(WORKER_SETTINGS)

from cryptotune.tuning.loaded import program

tf = program.tf


def main() -> None:
    size = 8192 if tf.config.list_physical_devices("GPU") else 1536
    a, product = tf.random.normal((size, size)), tf.function(tf.matmul, jit_compile=True)
    times, until = [], time.perf_counter() + 6  # Long enough to overlap with the other workers.
    while (began := time.perf_counter()) < until:
        product(a, a)[0, 0].numpy()
        times.append(time.perf_counter() - began)
    print(2 * size**3 / statistics.median(times))


if __name__ == "__main__":
    main()
