"""Experiments: training transformers, probing them for failures, and sweeps."""
