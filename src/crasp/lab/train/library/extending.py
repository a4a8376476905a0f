"""Retraining a library model on its failures, until it is proved right up to a length.

Each *round* looks for the model's worst words up to a *horizon*, adds those that fail to the data, and trains
on. The horizon doubles when none fails: words far beyond a model's reach would only unsettle it.
"""

from contextlib import suppress

from crasp.budget import OutOfBudget
from crasp.checking.check import check_model
from crasp.checking.climbing import Climber
from crasp.checking.evidence import Evidence
from crasp.lab.coded import CodedTask
from crasp.lab.train.adam import training_mode
from crasp.lab.train.library.fitting import ArchRun
from crasp.lab.train.library.rows import LabelledRows
from crasp.lab.train.results import ArchTraining
from crasp.lab.train.runs import Facts
from crasp.lab.train.settings import ArchSettings, RunOptions
from crasp.transformer.floating.model import FloatTransformer, Naming, PosedModel

# A round only mends: at a fifth of the learning rate, a hundred steps fit the new words and undo little.
_STEPS_PER_ROUND, _RATE = 100, 0.2
# Further words would be near copies of the worst ones.
_WORDS_PER_ROUND = 32
# Weights that can reach a horizon do so in a few rounds. After more, a fresh start is the quicker way.
_ROUNDS_PER_HORIZON = 10
# A failure that the search misses costs a whole proof, so it climbs twice before it gives up.
_CLIMBS = 2
# A search mostly ends sooner. A proof's time doubles whenever it was too short.
_SEARCH_SECONDS, _FIRST_PROOF_SECONDS = 10.0, 60.0


def train_until_length(task: CodedTask, settings: ArchSettings, options: RunOptions) -> ArchTraining:
    with training_mode(settings, options.one_thread):
        return _ExtendingRun(task, settings, options).extend()


class _ExtendingRun(ArchRun):
    # What a proof has shown of the present weights.
    _evidence: Evidence | None = None
    _doing, _proof_seconds = "training", _FIRST_PROOF_SECONDS

    def extend(self) -> ArchTraining:
        goal = int(self.settings.until_length or 0)
        try:
            while not (proof := self._one_start(goal)):
                self._evidence, self._doing = None, "training"
                self.start_afresh(self.start + 1)
        except OutOfBudget as stop:
            facts: Facts = {"verdict": "unknown", "reason": f"{stop} while {self._doing}"}
            if self._evidence:
                facts |= {"none_up_to": self._evidence.none_up_to, "witness": self._evidence.word}
            return self.result(facts)
        return self.result({"verdict": "proved", "method": proof.method, "none_up_to": goal})

    def _one_start(self, goal: int) -> Evidence | None:
        """The proof, if these initial weights led to one."""
        self.fit()
        task, horizon, rounds = self.task, min(goal, self.rows.longest), 0
        while rounds < _ROUNDS_PER_HORIZON:
            self._doing = f"mending failures up to length {horizon:,}"
            self.tick(self._doing, rounds, None)
            self.require_finite()
            model = FloatTransformer.from_module(self.network, Naming(self.layout.tokens))
            worst, failing = self._worst(posed := model.on(task.tokens, task.names), horizon)
            if not failing and horizon < goal:
                horizon, rounds = min(goal, 2 * horizon), 0
                continue
            if not failing:
                self._doing = f"proving it right up to length {goal:,}"
                evidence = self._evidence = self._checked(posed, goal, self._proof_seconds)
                if evidence.is_empty or evidence.none_up_to >= goal:
                    return evidence
                self._proof_seconds *= 1 if evidence.word else 2
                self.options.budget.check()
                # Without a failure, wider margins on the worst words are what makes the next proof easier.
                failing = [*map(task.encode, filter(None, [evidence.word])), *worst][:_WORDS_PER_ROUND]
            self.added += [word for word in map(task.decode, failing) if word not in self.added]
            self._retrain(horizon, rounds := rounds + 1)
        return None

    def _checked(self, posed: PosedModel, length: int, seconds: float) -> Evidence:
        task, budget, progress = self.task, self.options.budget.share(seconds), self.options.progress
        return check_model(posed, task.task, task.tokens, budget, max_length=length, progress=progress)

    def _worst(self, posed: PosedModel, horizon: int) -> tuple[list[bytes], list[bytes]]:
        """The words that are nearest to failing, and those of them that fail."""
        if posed.model.sees_only_counts:
            # Here a proof is quicker than a search.
            evidence = self._checked(posed, horizon, _SEARCH_SECONDS)
            if evidence.is_empty or evidence.none_up_to >= horizon:
                return [], []
        task, budget = self.task, self.options.budget.share(_SEARCH_SECONDS)
        climber = Climber(task.task, task.tokens, posed.quick_margins, horizon, budget)
        with suppress(OutOfBudget):
            list(climber.steps(_CLIMBS))
        worst = sorted(climber.worst.values())[:_WORDS_PER_ROUND]
        return [bytes(word) for _, word in worst], [bytes(word) for margin, word in worst if margin <= 0]

    def _retrain(self, horizon: int, rounds: int) -> None:
        settings, self._evidence = self.settings, None
        if not (added := [self.task.encode(word) for word in self.added if word.length <= horizon]):
            return
        rows = LabelledRows(self.task, added)
        size = max(2, settings.batch * self.rows.longest // rows.longest)
        for step in range(_STEPS_PER_ROUND):
            self.tick(self._doing, rounds, None)
            found = self.losses(rows.batch(self.random().permutation(len(rows))[:size], self.device))
            # A word is wrong at a few of its positions, which the mean over all would drown.
            hardest = found.topk(min(len(found), 2 * size)).values.mean()
            rate = _RATE * min((step + 1) / 10, 1 - step / _STEPS_PER_ROUND)
            self.adam.descend(self.drawn_loss() + hardest, rate * settings.learning_rate)
