"""Nightly jobs. Each has a `run()`."""
