"""The suite that judges every learner: `python -m benchmarks.suite --help`, and docs/benchmarks.md."""
