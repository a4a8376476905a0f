"""An automaton from labelled words, by merging the states of their prefix tree where the evidence is best."""

from crasp.automata.mealy import Mealy
from crasp.budget import Budget
from crasp.learner.sample import UNLABELLED, Sample

_MOST_STATES = 64
_MOST_POSITIONS = 200_000

# A state's transitions: for each token code, the next state and the label.
_State = dict[int, tuple[int, int]]


def merge_states(sample: Sample, budget: Budget) -> Mealy | None:
    """A table that fits the sample's first words, or None if merging leaves many states."""
    states, visits = _prefix_tree(sample)
    kept = {0: 0}
    while fringe := [
        (visits[target], source, code)
        for source in kept
        for code, (target, _) in states[source].items()
        if target not in kept
    ]:
        _, source, code = max(fringe)
        state, label = states[source][code]
        merges = []
        for other in kept:
            budget.check()
            merges.append(_fold(states, {source: {**states[source], code: (other, label)}}, other, state))
        evidence, changes = max(merges, key=lambda merge: merge[0])
        if evidence >= 0:
            for changed, transitions in changes.items():
                states[changed] = transitions
        elif len(kept) == _MOST_STATES:
            return None
        else:
            kept[state] = len(kept)
    # What no word tried leads to a state that rejects everything, which adds no loop that counts must follow.
    width, sink = len(sample.tape.tokens), len(kept)
    rows = [[states[state].get(code, (-1, 0)) for code in range(width)] for state in kept] + [
        [(-1, 0)] * width
    ]
    targets = [tuple(kept.get(target, sink) for target, _ in row) for row in rows]
    return Mealy(targets, [tuple(label == 1 for _, label in row) for row in rows]).minimised(budget)


def _prefix_tree(sample: Sample) -> tuple[list[_State], list[int]]:
    states: list[_State] = [{}]
    visits = [0]
    state = 0
    codes, labels = sample.tape.codes[:_MOST_POSITIONS], sample.labels[:_MOST_POSITIONS]
    for code, label in zip(codes.tolist(), labels.tolist(), strict=True):
        if code < 0:
            state = 0
            continue
        target, known = states[state].get(code, (len(states), UNLABELLED))
        if target == len(states):
            states.append({})
            visits.append(0)
        states[state][code] = target, max(label, known)
        visits[target] += 1
        state = target
    return states, visits


def _fold(
    states: list[_State], changes: dict[int, _State], into: int, tree: int
) -> tuple[int, dict[int, _State]]:
    """The number of labels that agree when `tree` is laid over `into`, or -1 if two clash; and the result."""
    evidence = 0
    pending = [(into, tree)]
    while pending:
        state, other = pending.pop()
        for code, (below, label) in changes.get(other, states[other]).items():
            transitions = changes.get(state, states[state])
            target, known = transitions.get(code, (below, UNLABELLED))
            if UNLABELLED not in (label, known):
                if label != known:
                    return -1, {}
                evidence += 1
            elif code not in transitions or label > known:
                changes[state] = {**transitions, code: (target, label)}
            if target != below:
                pending.append((target, below))
    return evidence, changes
