"""The paper's fixed-point transformers: running, storing, compiling and extracting them."""
