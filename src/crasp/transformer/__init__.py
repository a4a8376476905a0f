"""Fixed-point transformers: running them exactly, compiling programs to them, and extracting their programs."""
