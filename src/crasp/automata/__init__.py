"""Regexes, finite automata, and which of them programs can define.

Every input becomes a minimal *table* (`mealy`). `regular` is a language as an input, and `task_tables` has
the tables of tasks. `definition` answers `define`, from a `prediction` and either its `obstacle` or its
`construction`.
"""
