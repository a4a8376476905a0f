"""Grids of training runs, with their tables and plots."""
