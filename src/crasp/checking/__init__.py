"""Checking a floating-point transformer against a task on every word. `check` has the overview."""
