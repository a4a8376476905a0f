"""Transformers. `fixed` has the paper's models in exact integers, and `torch` the same as PyTorch modules."""
