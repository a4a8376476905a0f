"""The tasks of the length-generalization literature, as `task:NAME`.

`answers` and `languages` have a table row or a function for each. A function's keywords are the task's
parameters, and its docstring describes it. `lookup` finds them by name, and `drawn` draws their words.
"""
