"""Retraining on a model's shortest failures until there is a proof that it has none."""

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
from crasp.lab.train.training import Run, training_words
from crasp.lab.train.training_set import TrainingSet
from crasp.logic.words import Word

# Weights whose first failure has stopped moving out seldom recover, and a fresh start is cheap.
_FRUITLESS_ROUNDS = 4
_ROUNDS_PER_START = 20
_STEPS_PER_ROUND = 60
_ROUNDED_RATE = 0.3
_QUICK_CHECK_SECONDS = 0.5
_FIRST_CHECK_SECONDS = 4.0
_PROBED_LENGTH = 128
_STRETCHES = (4, 64)
_MOST_VARIED_RUNS = 6
# Counts stay exact in a double; whole words pay for attention between all their positions.
_LONGEST_AS_COUNTS = 10**9
_LONGEST_AS_WORD = 256


def train_until_proved(task: CodedInput, given: dict[str, Any], **options: Any) -> Training:
    """`given` holds the settings that the user chose, and `options` are those of `Run`."""
    settings = TrainingSettings.of(given, until_proved=True)
    words = training_words(task, settings)
    if settings.layers == 1 and TrainingSet.of_prefixes(task, words, as_counts=True).contradict:
        if given.get("layers") is not None:
            raise InputError(
                "no one-layer model is right on this task: it sees only token counts and the last token, "
                "and the task depends on their order. Use --layers 2 or more"
            )
        settings = TrainingSettings.of(given | {"layers": 2}, until_proved=True)
    return _Prover(Run(task, settings, words, until_proved=True, **options)).prove()


class _Prover:
    def __init__(self, run: Run) -> None:
        self.run, self.state = run, run.state
        self.check_seconds = _FIRST_CHECK_SECONDS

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
            best = self.best[0]
            facts = {
                "verdict": "unknown",
                "reason": str(stop),
                "witness": best.word,
                "none_up_to": best.none_up_to,
            }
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
                if not trainer.step_if_wrong(parts, Rounded.of(settings), rate=_ROUNDED_RATE):
                    break
            finding = self._check()
            if finding.word is None or finding.word.length > self._longest:
                return finding.is_empty
            failures.append(Failure(trainer.start, finding.word))
        return False

    @property
    def _longest(self) -> int:
        settings = self.state.trainer.settings
        return _LONGEST_AS_COUNTS if settings.layers == 1 else max(_LONGEST_AS_WORD, settings.length)

    def _check(self) -> Finding:
        run, trainer = self.run, self.state.trainer
        model = rounded_model(trainer.network, trainer.settings)
        task = run.task
        finding = find_difference(model, task.language, task.tokens, run.budget.share(_QUICK_CHECK_SECONDS))
        if finding.word is None and not finding.is_empty:
            # Past the reach of a quick search, guessing finds a failure far sooner than a proof gives up.
            prober = Prober(
                of_language(CodedInput(model, task.tokens)), task, run.budget.share(self.check_seconds)
            )
            finding.word = prober.run(_PROBED_LENGTH).witness
        if finding.word is None and not finding.is_empty:
            finding = find_difference(model, task.language, task.tokens, run.budget.share(self.check_seconds))
            self.check_seconds *= 1 if finding.is_empty or finding.word else 1.1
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
        if trainer.settings.layers == 1:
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
    places = sorted(range(len(blocks)), key=lambda place: -repeats[place])[:_MOST_VARIED_RUNS]

    def changed(counts: tuple[int, ...], place: int, count: int) -> tuple[int, ...]:
        return *counts[:place], count, *counts[place + 1 :]

    nearby = [
        repeats,
        *(changed(repeats, place, repeats[place] + step) for place in places for step in (-1, 1)),
    ]
    for counts in nearby:
        stretched = [
            changed(counts, place, counts[place] * factor) for place in places for factor in _STRETCHES
        ]
        stretched += [tuple(count + word.length * factor for count in counts) for factor in _STRETCHES]
        for variant in (counts, *stretched):
            if any(variant):
                yield Word.from_runs(zip(blocks, variant, strict=True))
