"""Classes of programs, and going through every program of a class in order of size.

Start at `listing`. It takes its trees from `trees`, and `behaviours` tells which of them are equivalent.
"""
