"""Retraining on a model's shortest failures until there is a proof that it has none.

A *start* trains new random weights, and then goes through *rounds*: train the rounded model, ask `diff` for
its shortest failure, and add that to the data.
"""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

from crasp.budget import OutOfBudget
from crasp.decide.finding import Finding
from crasp.decide.questions import find_difference
from crasp.errors import InputError
from crasp.lab.coded import CodedInput
from crasp.lab.probe.probing import Prober
from crasp.lab.probe.subjects import of_language
from crasp.lab.train.network import REAL, Network, Rounded
from crasp.lab.train.results import Failure, Training
from crasp.lab.train.rounding import rounded_model
from crasp.lab.train.settings import TrainingSettings
from crasp.lab.train.trainer import training_mode
from crasp.lab.train.training import Run, RunOptions, training_words
from crasp.lab.train.training_set import TrainingSet
from crasp.logic.words import Word

# Weights whose first failure has stopped moving out seldom recover, and a fresh start is cheap.
_FRUITLESS_ROUNDS, _ROUNDS_PER_START = 4, 20
# A round only mends a few failures: more or larger steps undo what was right.
_STEPS_PER_ROUND, _ROUNDED_RATE = 60, 0.3
# `diff` finds most failures at once, and most proofs that it finds at all in a few seconds.
_QUICK_CHECK_SECONDS, _CHECK_SECONDS = 0.5, 4.0
# Counts stay exact in a double; whole words pay for attention between all their positions.
_LONGEST_AS_COUNTS, _LONGEST_AS_WORD = 10**9, 256
# One near enough to learn from, and one so far that only exact counting gets it right.
_STRETCHES = (4, 64)


def train_until_proved(task: CodedInput, given: dict[str, Any], options: RunOptions) -> Training:
    """`given` holds the settings that the user chose."""
    settings = TrainingSettings.of(given, len(task.tokens), proving=True)
    words = training_words(task, settings)
    if settings.layers == 1 and TrainingSet.of_prefixes(task, words, as_counts=True).contradict:
        if given.get("layers") is not None:
            raise InputError(
                "no one-layer model is right on this task: it sees only token counts and the last token, "
                "and the task depends on their order. Use --layers 2 or more"
            )
        settings = TrainingSettings.of(given | {"layers": 2}, len(task.tokens), proving=True)
    with training_mode(settings):
        return _Prover(Run(task, settings, options, proving=True)).prove()


class _Prover:
    def __init__(self, run: Run) -> None:
        self.run, self.state = run, run.state
        self._as_counts = run.state.trainer.network.sees_only_counts
        self._longest = _LONGEST_AS_COUNTS if self._as_counts else max(_LONGEST_AS_WORD, run.settings.length)

    @property
    def best(self) -> tuple[Finding, Network]:
        return self.state.best or (Finding(), self.state.trainer.network)

    def prove(self) -> Training:
        facts: dict[str, Any]
        try:
            while not self._one_start():
                self.state.trainer = self.run.fresh_trainer(self.state.trainer.start + 1)
            facts = {"verdict": "proved", "method": self.best[0].method}
        except OutOfBudget as stop:
            word, reach = self.best[0].word, self.best[0].none_up_to
            facts = {"verdict": "unknown", "reason": str(stop), "witness": word, "none_up_to": reach}
        failures, starts = tuple(self.state.failures), self.state.trainer.start + 1
        return self.run.finish(self.best[1], failures=failures, starts=starts, **facts)

    def _one_start(self) -> bool:
        """Whether these initial weights led to a proof."""
        run, trainer, failures = self.run, self.state.trainer, self.state.failures
        settings, label = trainer.settings, f"start {trainer.start + 1}"
        while trainer.steps < settings.steps:
            run.tick(f"{label}: training", trainer.steps, settings.steps)
            trainer.step([run.examples], REAL)
        while _is_promising(lengths := [word.length for word in self._own_failures()]):
            parts = self._parts()
            for _ in range(_STEPS_PER_ROUND):
                run.tick(f"{label}: retraining on failures", len(lengths), None)
                if not trainer.step(parts, Rounded.of(settings), rate=_ROUNDED_RATE, if_wrong=True):
                    break
            finding = self._check()
            if finding.word is None or finding.word.length > self._longest:
                return finding.is_empty
            failures.append(Failure(trainer.start, finding.word))
        return False

    def _check(self) -> Finding:
        task, trainer, budget = self.run.task, self.state.trainer, self.run.options.budget
        model = rounded_model(trainer.network, trainer.settings)
        finding = find_difference(model, task.language, task.tokens, budget.share(_QUICK_CHECK_SECONDS))
        if finding.word is None and not finding.is_empty:
            # Past the reach of a quick search, guessing finds a failure far sooner than a proof gives up.
            prober = Prober(of_language(CodedInput(model, task.tokens)), task, budget.share(_CHECK_SECONDS))
            finding.word = prober.run(_LONGEST_AS_WORD // 2).witness
        if finding.word is None and not finding.is_empty:
            finding = find_difference(model, task.language, task.tokens, budget.share(_CHECK_SECONDS))
        if finding.is_empty or finding.none_up_to >= self.best[0].none_up_to:
            self.state.best = finding, deepcopy(trainer.network)
        return finding

    def _own_failures(self) -> list[Word]:
        """Those of earlier starts are left out: long words lead untrained weights into poor minima."""
        return [failure.word for failure in self.state.failures if failure.start == self.state.trainer.start]

    def _parts(self) -> list[TrainingSet]:
        """The training words, the failures so far, and their relatives."""
        if not (failures := self._own_failures()):
            return [self.run.examples]
        relatives = dict.fromkeys(relative for word in failures for relative in _relatives(word))
        return [self.run.examples, self._examples(failures), self._examples(relatives)]

    def _examples(self, words: Iterable[Word]) -> TrainingSet:
        task, trainer = self.run.task, self.state.trainer
        kept = [word for word in words if word.length <= self._longest]
        if self._as_counts:
            return TrainingSet.of_counts(task, kept).to(trainer.device)
        spelled = [bytes(map(task.tokens.index, word)) for word in kept]
        return TrainingSet.of_prefixes(task, spelled, as_counts=False).to(trainer.device)


def _is_promising(lengths: list[int]) -> bool:
    since_best = len(lengths) - 1 - lengths.index(max(lengths)) if lengths else 0
    return since_best < _FRUITLESS_ROUNDS and len(lengths) < _ROUNDS_PER_START


def _relatives(word: Word) -> Iterator[Word]:
    """The word, with one run a step longer or shorter, and with one or all of its runs stretched.

    A model that learns the word alone tends to fail just beyond it, which would take a round for each length.
    """
    blocks, repeats = zip(*word.runs, strict=True)
    # The words grow as the square of the runs varied, and the long runs are where a model errs.
    places = sorted(range(len(blocks)), key=lambda place: -repeats[place])[:6]

    def changed(counts: tuple[int, ...], place: int, count: int) -> tuple[int, ...]:
        return *counts[:place], count, *counts[place + 1 :]

    for counts in repeats, *(changed(repeats, at, repeats[at] + step) for at in places for step in (-1, 1)):
        stretched = [changed(counts, at, counts[at] * factor) for at in places for factor in _STRETCHES]
        stretched += [tuple(count + word.length * factor for count in counts) for factor in _STRETCHES]
        for variant in filter(any, (counts, *stretched)):
            yield Word.from_runs(zip(blocks, variant, strict=True))
