"""Running a model that sees only counts on all counts of one length after another. Any task will do."""

import numpy as np

from crasp.checking.evidence import Evidence, Method, Question
from crasp.checking.table import DEAD

METHOD = "running all counts"


def run_all_counts(question: Question, evidence: Evidence) -> Method:
    """A *node* is the counts and the task's state after some word."""
    n_tokens, table = len(question.tokens), question.table
    counts, states = np.zeros((1, n_tokens), np.int64), np.array([table.start])
    # For each length, the step that led to each node: its earlier node times `n_tokens`, plus its code.
    history: list[np.ndarray] = []
    while len(history) < min(evidence.last_open(question), evidence.too_close_at or np.inf):
        width = question.architecture.width + n_tokens
        question.budget.check(allocating=len(states) * n_tokens * width * 200)
        targets, labels = (array.ravel() for array in table.step(states))
        codes = np.tile(np.arange(n_tokens), len(states))
        counts = np.repeat(counts, n_tokens, 0) + np.eye(n_tokens, dtype=np.int64)[codes]
        length, steps = len(history) + 1, np.flatnonzero(table.labels(labels).domain)
        if len(steps) and length > evidence.none_up_to:
            logits = question.architecture.logits(
                question.first_layer(counts[steps].astype(float), codes[steps])
            )
            margins, doubts = question.margins(logits, table.labels(labels[steps]))
            evidence.saw(length, margins.min())
            for step in steps[margins <= doubts][np.argsort(margins[margins <= doubts])]:
                word = [step]
                for earlier in reversed(history):
                    word.append(earlier[word[-1] // n_tokens])
                if not evidence.judge(question, question.word_of(np.array(word[::-1]) % n_tokens), METHOD):
                    break
        evidence.right_up_to(length, METHOD)
        steps = np.flatnonzero(targets != DEAD)
        if not len(steps) and evidence.none_up_to >= length:
            evidence.exclude_all(METHOD)
            return
        steps = steps[np.unique(np.column_stack([counts, targets])[steps], axis=0, return_index=True)[1]]
        counts, states = counts[steps], targets[steps]
        history.append(steps)
        yield
