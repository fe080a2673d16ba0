"""The bundle for a card, made and run on the CPU, and the counting of kernels."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from benchmarks.gpu import hlo, wheels
from benchmarks.gpu.shipped.contents import Bundle

ROOT = Path(__file__).parents[2]
needs_jax = pytest.mark.skipif(not find_spec("jax"), reason="JAX comes with the bench extra")

HLO = """
%write (all: f32[10,4], new: f32[10,4], at: s32[]) -> f32[10,4] {
  %all = f32[10,4]{1,0} parameter(0)
  %new = f32[10,4]{1,0} parameter(1)
  %at = s32[] parameter(2)
  %row = f32[1,4]{1,0} slice(%new), slice={[0:1], [0:4]}
  ROOT %written = f32[10,4]{1,0} dynamic-update-slice(%all, %row, %at, %at)
}

%inner (x: f32[10,4]) -> f32[10,4] {
  %x = f32[10,4]{1,0} parameter(0)
  %zero = s32[] constant(0)
  ROOT %fused = f32[10,4]{1,0} fusion(%x, %x, %zero), kind=kLoop, calls=%write
}

%test (x: f32[10,4]) -> pred[] {
  %x = f32[10,4]{1,0} parameter(0)
  ROOT %more = pred[] constant(true)
}

%outer (x: f32[10,4]) -> f32[10,4] {
  %x = f32[10,4]{1,0} parameter(0)
  %product = (f32[10,10]{1,0}, s8[4096]{0}) custom-call(%x, %x), custom_call_target="gemm"
  ROOT %loop = f32[10,4]{1,0} while(%x), condition=%test, body=%inner, config={COUNT}
}

ENTRY %main (x: f32[10,4]) -> f32[10,4] {
  %x = f32[10,4]{1,0} parameter(0)
  %once = f32[10,4]{1,0} copy(%x)
  ROOT %steps = f32[10,4]{1,0} while(%once), condition=%test, body=%outer
}
""".replace("COUNT", '"known_trip_count":{"n":"3"}')


def test_a_steps_cost_multiplies_inner_loops_out_and_counts_only_the_bytes_touched():
    product, write = 2 * 160 + 400, 16 + 16 + 4
    assert hlo.Module(HLO).step() == (1 + 3, product + 3 * write)


def test_the_wheels_hold_what_keras_needs_beyond_jax():
    names = {pin.partition("==")[0] for pin in wheels.pins()}
    assert {"keras", "namex", "optree", "rich", "mdurl"} <= names
    assert "numpy" not in names


def run(folder, *options):
    """Away from the checkout, and with a TensorFlow that cannot be imported."""
    (folder / "tensorflow.py").write_text("raise SystemExit('TensorFlow was imported.')")
    env = {name: os.environ[name] for name in os.environ.keys() - {"XLA_FLAGS", "PYTHONPATH"}}
    env["JAX_PLATFORMS"] = "cpu"
    command = [sys.executable, "run.py", *options]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


@needs_jax
def test_a_bundle_checks_its_programs_and_times_them_beside_keras(tmp_path):
    small = "--timed gru-1 --checked --batch-sizes 128 --widths 4 --pythons"
    command = [sys.executable, "-m", "benchmarks.gpu.bundle", "--folder", tmp_path / "a"]
    subprocess.run([*command, *small.split()], cwd=ROOT, check=True)

    timed = run(tmp_path / "a", "--seconds=0.02", "--processes=2", "--variants", "bfloat16")
    assert timed.returncode == 0, timed.stdout + timed.stderr
    assert "5 of 5 programs pass" in timed.stdout
    rows = [line.replace(",", "").split(" | ") for line in timed.stdout.splitlines()]
    ((cells, ours, theirs, ratio, *_),) = (row[2:] for row in rows if row[1:2] == ["all"])
    assert (cells, float(ratio)) == ("20", pytest.approx(float(theirs) / float(ours), 0.1, 0.06))
    (steps,) = (row[2:] for row in rows if row[:2] == ["| gru-1", "4"])
    assert [float(cell.split()[0]) > 0 for cell in steps] == [True, True]

    shutil.copytree(tmp_path / "a", tmp_path / "b")
    bundle = Bundle(tmp_path / "b")
    manifest = bundle.manifest()
    first, second = manifest.programs = manifest.programs[:2]
    weights = np.array(bundle.array(first.expected["weights"]))
    weights[-1] = weights[-2]  # as if one lane had trained with another's activation
    first.expected["weights"] = bundle.write_array(weights)
    bundle.write_manifest(manifest)
    checked = run(tmp_path / "b", "--check")
    verdicts = {
        line.split()[1]: line.split()[-2] for line in checked.stdout.split("\n") if "-x" in line
    }
    assert (checked.returncode, verdicts) == (1, {first.name: "DIFFERS", second.name: "ok"})
    assert "2 of 2 give the same bits when compiled again" in checked.stdout
