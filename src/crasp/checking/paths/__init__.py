"""Proofs for one layer with positions and for two without, where a word is a path through a graph."""
