"""From any weights to a program: `fixed` to `plus` (Theorem B.10), and `log` to `full`.

`program` takes the layers in turn, and keeps the residual stream as formulas (`signals`). Positions that a
layer cannot tell apart form a *class*. For the query of each class, `layers` asks what each head sees
(`views`), and finds *boxes*, ranges of outputs or of counts, on which the rest of the layer (`tail`) has
one result (`boxes`, `cones`). `trees` tells the boxes apart by bounds, which `ranges` turns into comparisons
of counts. All of it is in exact integers but `enclosure`, which rounds outwards.
"""
