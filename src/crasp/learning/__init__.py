"""Classes of programs, their enumeration, training lengths and the learner."""
