"""The peers: Stable-Baselines3 and rejax, run in a venv of their own and on one core."""

import os


def use_one_core(*, xla: bool) -> None:
    """Keep torch, BLAS and XLA to one thread. Call it before any of them is imported."""
    for library in ("OMP", "MKL", "OPENBLAS"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    if xla and hasattr(os, "sched_setaffinity"):  # XLA sizes its thread pools by the cores it may use
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {cores[os.getpid() % len(cores)]})
