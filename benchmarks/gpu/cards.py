"""Compiles the training programs for a T4, an L4 and an H100. It needs no card, and times none."""

import argparse
import json
import subprocess
import sys

from benchmarks.gpu import absent, hlo
from benchmarks.gpu.programs import DEFAULT_BARS, CardPack, Shape, exported, grid
from benchmarks.timing import print_row
from cryptotune.tuning.resources import lane_bytes

PROGRAMS = ["gru-1", "gru-4", "gru-30", "lstm-4", "bilstm-4", "cnn_gru-1", "cnn_gru-4"]
MOST_KERNELS = {"gru-4": 45, "gru-30": 500, "cnn_gru-4": 80}
"""At 16 lanes, a step should launch no more than Keras does for one trial."""


def compiled(python: str, card: str, program: str) -> tuple[hlo.Cost, int]:
    """The cost of a step, and the bytes of all buffers. XLA_FLAGS are those of a worker."""
    command = [python, absent.__file__, card]
    done = subprocess.run(command, input=program, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{python} could not compile for the {card}. Use make bench-cards.\n{done.stderr}")
    result = json.loads(done.stdout)
    return hlo.Module(result["hlo"]).step(), result["memory_bytes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=PROGRAMS, help="each as MODEL-LOOKBACK")
    parser.add_argument("--cards", nargs="+", choices=absent.CARDS, default=list(absent.CARDS))
    parser.add_argument("--lanes", type=int, default=16)
    parser.add_argument("--batch-size", type=int, choices=[16, 32, 64, 128], default=32)
    parser.add_argument("--softmax", action="store_true", help="which has programs of its own")
    parser.add_argument("--python", default=sys.executable, help="one with JAX's CUDA plugin")
    options = parser.parse_args()

    columns = "kernels a step", "MB moved a step", "MB of buffers", "MB set aside"
    print_row("model", "look-back", "card", *columns, heading=True)
    usual, over = options.lanes == 16 and not options.softmax, []
    for name in options.programs:
        trials, samples = grid(name, DEFAULT_BARS, 1)
        cells = Shape(name, options.batch_size, softmax=options.softmax).cells(trials)
        program = exported(CardPack(cells, samples, options.lanes).training(1))
        for card in options.cards:
            step, memory = compiled(options.python, card, program)
            sizes = step.bytes, memory, options.lanes * lane_bytes(cells[0])
            print_row(*name.split("-"), card, step.kernels, *(f"{x / 1e6:,.0f}" for x in sizes))
            if usual and step.kernels > MOST_KERNELS.get(name, step.kernels):
                over.append(f"{name} on the {card} has over {MOST_KERNELS[name]} kernels a step.")
    sys.exit("\n".join(over) or None)


if __name__ == "__main__":
    main()
