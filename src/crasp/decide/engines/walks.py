"""Random walks, for witnesses that are common but lie deeper than a breadth-first search reaches."""

from random import Random

from crasp.decide.engines.search import Graph
from crasp.decide.finding import Engine, Finding
from crasp.logic.alphabet import Tokens
from crasp.logic.words import Run, Word

METHOD = "walks"


def walks(graph: Graph, tokens: Tokens, finding: Finding) -> Engine:
    """Each walk has its own favourite tokens and its own taste for repeating one."""
    random = Random(0)
    # Twenty walks of each length, from 32 to 4,096 steps.
    for steps in sorted([32 << doublings for doublings in range(8)] * 20):
        weights = [random.random() ** 3 + 1e-3 for _ in tokens]
        stickiness = random.choice([1, 1, 10, 300])
        runs: list[Run] = []
        state, length, code = graph.start, 0, -1
        for _ in range(steps):
            yield False
            last, successors = graph.expand(state)
            if last is not None:
                finding.found(Word.from_runs([*runs, ((tokens[last],), 1)]), METHOD)
            if not successors or (finding.word is not None and length + 2 >= finding.word.length):
                break
            odds = [weights[option] * (stickiness if option == code else 1) for _, option, _ in successors]
            ((state, code, repeats),) = random.choices(successors, odds)
            runs.append(((tokens[code],), repeats))
            length += repeats
