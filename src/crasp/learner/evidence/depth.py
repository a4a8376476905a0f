"""Pairs of words that show a target to need more depth."""

import numpy as np

from crasp.learner.evidence.labelled_tape import UNLABELLED, LabelledTape
from crasp.logic.words import Word


def depth_obstacle(examples: LabelledTape, depth: int) -> str | None:
    """Two labels that rule out depth 0, or depth 1 without `ago` and `period`, if the tape has them.

    Depth 0 reads only a word's length and last token, and such a depth 1 also how often each token occurs.
    """
    tape = examples.tape
    ends = np.flatnonzero(examples.labels != UNLABELLED)
    weights = np.random.default_rng(0).integers(1 << 32, size=len(tape.tokens))
    running = depth * weights[tape.codes].cumsum()
    hashed_counts = running[ends] - running[ends - tape.places[ends] - 1]
    keys = np.stack([tape.codes[ends], hashed_counts, tape.places[ends]])
    order = np.lexsort(keys)
    is_clash = ~np.diff(keys[:, order]).any(axis=0) & (np.diff(examples.labels[ends[order]]) != 0)
    for place in np.flatnonzero(is_clash):
        pair = sorted(ends[order[place : place + 2]], key=lambda end: -examples.labels[end])
        accepted, rejected = (codes.tolist() for codes, _ in examples.prefixes(pair))
        if depth == 0 or sorted(accepted) == sorted(rejected):
            one, other = (Word.of(tape.tokens[code] for code in codes) for codes in (accepted, rejected))
            programs = "depth 1 without ago or period" if depth else "depth 0"
            return f"no program of {programs} accepts  {one}  and rejects  {other}  as the target does"
    return None
