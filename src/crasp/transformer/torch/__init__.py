"""Fixed-point transformers as PyTorch and TransformerLens modules."""
