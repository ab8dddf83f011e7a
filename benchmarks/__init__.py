"""Benchmarks against SciPy, scikit-learn, PyTorch and JAX. Run `python -m benchmarks --help`."""
