"""Classes of programs, and going through one by size."""
