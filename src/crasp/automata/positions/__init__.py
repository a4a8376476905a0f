"""Definability with `ago` and `period`, which let a program see the last tokens and a clock.

Each component that counts alone do not split is settled by itself, in `search`: `sights` looks for a window
and a period that split it, and `pieces` for the evidence that none do. `product` joins a table with what is
seen.
"""
