"""The tasks of the length-generalization literature, as `task:NAME`.

`answers` and `languages` have a function for each, whose keywords are the task's parameters and whose
docstring describes it. `lookup` finds them by name, and `drawn` gives a task its usual way of drawing words.
"""
