import os

from cryptotune import compiler


def test_the_users_flags_are_kept_last_however_many_processes_pass_them_on(monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_gpu_cuda_data_dir=/cuda")
    compiler.set_flags()
    compiler.set_flags()
    flags = os.environ["XLA_FLAGS"].split()
    assert flags == [*compiler.XLA_FLAGS.split(), "--xla_gpu_cuda_data_dir=/cuda"]
