"""The paper's fixed-point transformers. `model.Transformer` is the entry point.

`numbers`, `attention` and `weights` define a model, and `files` stores it. `forward` runs whole words and
`reader` one token at a time, both after `pruning`. `plan` and `compiler` make a model of a program, and
`extraction` a program of a model.
"""
