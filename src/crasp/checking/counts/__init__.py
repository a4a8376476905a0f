"""Proofs at every length for one layer without positions, which sees only counts."""
