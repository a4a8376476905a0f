"""Fixed-point transformers: running them exactly, and translating between them and programs."""
