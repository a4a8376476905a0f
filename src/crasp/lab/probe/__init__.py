"""Finding the failures of a model that can only be run.

A *subject* is such a model, seen through its margins (`subjects`; for PyTorch `modules` and
`conventions`), and `posing` picks the right one. `probing` runs it on all short words (`exhaustive`), and
then climbs on the margin (`checking.climbing`).
"""
