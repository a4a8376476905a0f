"""Retraining a library model on its failures, until it is proved right up to a length.

Each *round* looks for the model's worst words up to a *horizon*, adds those that fail to the data, and trains
on. The horizon doubles when none fails: words far beyond a model's reach would only unsettle it.
"""

from collections.abc import Sequence

import numpy as np

from crasp.budget import OutOfBudget
from crasp.checking.check import check_model, hard_words
from crasp.checking.evidence import Evidence
from crasp.lab.coded import CodedTask, padded
from crasp.lab.train.adam import training_mode
from crasp.lab.train.library.fitting import ArchRun
from crasp.lab.train.library.rows import LabelledRows
from crasp.lab.train.results import ArchTraining
from crasp.lab.train.settings import ArchSettings, RunOptions
from crasp.lab.train.theory import warn_if_ruled_out
from crasp.transformer.floating.model import FloatTransformer, Naming, PosedModel

# A round only mends: at a fifth of the learning rate, a hundred steps fit the new words and undo little.
_STEPS_PER_ROUND, _RATE = 100, 0.2
# Further words would be near copies of the worst ones.
_WORDS_PER_ROUND = 32
# Weights that can reach a horizon do so in a few rounds. After more, a fresh start is the quicker way.
_ROUNDS_PER_HORIZON = 10
# A search for words ends sooner, unless it has to climb. A proof's time doubles whenever it was too short.
_SEARCH_SECONDS, _FIRST_PROOF_SECONDS = 10.0, 60.0


def train_until_length(task: CodedTask, settings: ArchSettings, options: RunOptions) -> ArchTraining:
    warn_if_ruled_out(task, settings)
    with training_mode(settings, options.one_thread):
        extension = _Extension(ArchRun(task, settings, options))
        try:
            while not extension.one_start():
                extension.run.start_afresh(extension.run.start + 1)
            facts = {"verdict": "proved", "method": extension.evidence and extension.evidence.method}
        except OutOfBudget as stop:
            facts = {"verdict": "unknown", "reason": f"{stop} while {extension.doing}"}
        if evidence := extension.evidence:
            reach = settings.until_length if facts["verdict"] == "proved" else evidence.none_up_to
            return extension.run.finish(**facts, none_up_to=reach, witness=evidence.word)
        return extension.run.finish(**facts)


class _Extension:
    """`evidence` is what a proof has shown of the present weights."""

    def __init__(self, run: ArchRun) -> None:
        self.run, self.doing, self._goal = run, "training", int(run.settings.until_length or 0)
        self.evidence: Evidence | None = None
        self._proof_seconds = _FIRST_PROOF_SECONDS

    def one_start(self) -> bool:
        """Whether these initial weights led to a proof."""
        run, self.doing = self.run, "training"
        run.fit()
        horizon, rounds = min(self._goal, run.rows.longest), 0
        while rounds < _ROUNDS_PER_HORIZON:
            self.doing = f"mending failures up to length {horizon:,}"
            run.tick(self.doing, rounds, None)
            run.require_finite(run.network.parameters())
            model = FloatTransformer.from_module(run.network, Naming(run.layout.tokens))
            posed = model.on(run.task.tokens, run.task.names)
            worst, failing = self._worst(posed, horizon)
            if not failing and horizon < self._goal:
                horizon, rounds = min(self._goal, 2 * horizon), 0
                continue
            if not failing:
                evidence = self._prove(posed)
                if evidence.is_empty or evidence.none_up_to >= self._goal:
                    return True
                run.options.budget.check()
                # Without a failure, wider margins on the worst words are what makes the next proof easier.
                failing = [*map(run.task.encode, filter(None, [evidence.word])), *worst]
            run.added += [
                word for word in map(run.task.decode, failing[:_WORDS_PER_ROUND]) if word not in run.added
            ]
            self._retrain(horizon, rounds := rounds + 1)
        return False

    def _worst(self, posed: PosedModel, horizon: int) -> tuple[list[bytes], list[bytes]]:
        """The words that are nearest to failing, and those of them that fail."""
        task, budget = self.run.task, self.run.options.budget.share(_SEARCH_SECONDS)
        if posed.model.sees_only_counts:
            # Here a proof is quicker than a search.
            evidence = check_model(posed, task.task, task.tokens, budget, max_length=horizon)
            if evidence.is_empty or evidence.none_up_to >= horizon:
                return [], []
            budget = self.run.options.budget.share(_SEARCH_SECONDS)
        found = hard_words(posed, task.task, self.run.task.tokens, budget, horizon)
        words = list(dict.fromkeys(codes.astype(np.uint8).tobytes() for codes in found))[:_WORDS_PER_ROUND]
        if not words:
            return [], []
        codes, inside = padded(words)
        is_wrong = (posed.quick_margins(codes, task.labels(codes)) <= 0) & inside
        return words, [word for word, wrong in zip(words, is_wrong, strict=True) if wrong.any()]

    def _prove(self, posed: PosedModel) -> Evidence:
        run, self.doing = self.run, f"proving it right up to length {self._goal:,}"
        budget, tokens = run.options.budget.share(self._proof_seconds), run.task.tokens
        self.evidence = check_model(
            posed, run.task.task, tokens, budget, max_length=self._goal, progress=run.options.progress
        )
        if self.evidence.word and self.evidence.word.length > self._goal:
            self.evidence.word = None
        self._proof_seconds *= 1 if self.evidence.word else 2
        return self.evidence

    def _retrain(self, horizon: int, rounds: int) -> None:
        run, settings, self.evidence = self.run, self.run.settings, None
        added: Sequence[bytes] = [run.task.encode(word) for word in run.added if word.length <= horizon]
        if not added:
            return
        rows = LabelledRows(run.task, added)
        size = max(2, settings.batch * run.rows.longest // rows.longest)
        for step in range(_STEPS_PER_ROUND):
            run.tick(self.doing, rounds, None)
            random = run.random()
            found = run.losses(rows.batch(random.permutation(len(rows))[:size], run.device))
            # A word is wrong at a few of its positions, which the mean over all would drown.
            hardest = found.topk(min(len(found), 2 * size)).values.mean()
            rate = _RATE * min((step + 1) / 10, 1 - step / _STEPS_PER_ROUND)
            run.adam.descend(run.drawn_loss() + hardest, rate * settings.learning_rate)
