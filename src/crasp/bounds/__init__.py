"""Training lengths: how long training words must be before no program of a class can get a target wrong.

A *rival* is a program of the class that is not equivalent to the target, and the *impostor* is the rival that
is known to agree with it longest. Start at `training_length`; `complexity` asks about all pairs of a class.
"""
