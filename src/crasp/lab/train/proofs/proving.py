"""Retraining on a model's shortest failures until there is a proof that it has none.

After plain training, a start goes through *rounds*: ask `diff` for the shortest failure of the rounded
model, add that to the data, and train a little more. A start trains either the *dense* network of plain
training, in the model file's arithmetic, or a step network.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import asdict, fields, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from crasp.budget import OutOfBudget
from crasp.decide.finding import Finding
from crasp.decide.questions import find_difference
from crasp.errors import InputError
from crasp.lab.coded import CodedTask
from crasp.lab.train.adam import training_mode
from crasp.lab.train.first_failures import by_probing
from crasp.lab.train.network import REAL, Network, Rounded
from crasp.lab.train.proofs.shapes import Ending, Shapes
from crasp.lab.train.proofs.step_network import StepNetwork
from crasp.lab.train.proofs.step_training import Simplifier, noisy_loss, wrong_share
from crasp.lab.train.results import Failure, Training
from crasp.lab.train.rounding import rounded_model
from crasp.lab.train.runs import Facts, Fill, saved_word
from crasp.lab.train.settings import RunOptions, TrainingSettings, given_settings
from crasp.lab.train.theory import objection
from crasp.lab.train.training import FixedRun
from crasp.lab.train.training_set import TrainingSet
from crasp.logic.words import Word
from crasp.transformer.fixed.model import Transformer

# Weights whose first failure has stopped moving out seldom recover, and a fresh start is cheap.
_FRUITLESS_ROUNDS, _ROUNDS_PER_START = 4, 20
# A round only mends a few failures: more or larger steps undo what was right.
_STEPS_PER_ROUND, _ROUNDED_RATE = 60, 0.3
# A step network that is wrong on more of its verdicts has missed a part of the task.
_WORTH_SIMPLIFYING = 0.01
# `diff` finds most failures at once, and most proofs that it finds at all in a few seconds.
_QUICK_CHECK_SECONDS, _CHECK_SECONDS = 0.5, 4.0
# Counts stay exact in a double; whole words pay for all their positions.
_LONGEST_AS_COUNTS, _LONGEST_AS_WORD = 10**9, 256
# One near enough to learn from, and one so far that only exact counting gets it right.
_STRETCHES = (4, 64)

_CAUSES = {
    "underfit": "did not fit the training words: try more --steps or --layers, or a shorter --length",
    "stalled": "kept failing on longer words: try a larger --length",
    "undecided": "had no failure that was found, and no proof either: try a smaller model or --fraction",
}


class _Best(NamedTuple):
    """The network that was right the furthest."""

    finding: Finding
    network: Network | StepNetwork
    settings: TrainingSettings


def train_until_proved(task: CodedTask, chosen: dict[str, Any], options: RunOptions) -> Training:
    """`chosen` holds the user's settings."""
    given: Facts = {"seed": 0} | given_settings(TrainingSettings, chosen)
    if cause := objection(task, given.get("layers"), kind=given.get("kind", "log")):
        raise InputError(cause)
    shapes = Shapes(task, given, options.budget)
    with training_mode(shapes.after([])):
        return _ProofRun(task, given, shapes, options).prove()


class _ProofRun(FixedRun):
    """`endings` says how each earlier start ended."""

    def __init__(self, task: CodedTask, given: Facts, shapes: Shapes, options: RunOptions) -> None:
        self._given, self._shapes = given, shapes
        self._failures: list[Failure] = []
        self._endings: list[Ending] = []
        self._best: _Best | None = None
        super().__init__(task, shapes.after([]), options, {"until_proved": True, **given})

    def new_network(self, settings: TrainingSettings, seed: int) -> Any:
        if settings.stepwise:
            return StepNetwork(self.task.tokens, settings, torch.Generator().manual_seed(seed))
        return super().new_network(replace(settings, round_aware=True), seed)

    def step(self, rate: float) -> None:
        """The rate stays whole, since rounds follow."""
        self._noisy_step([self.drawn]) if self.settings.stepwise else self.descend([self.drawn], REAL, 1)

    def _noisy_step(self, parts: list[TrainingSet]) -> None:
        settings, done = self.settings, self.adam.steps / self.settings.steps
        loss = noisy_loss(self.network, parts, settings.batch * settings.length, done, self.random())
        self.adam.descend(loss, settings.learning_rate)

    def snapshot(self) -> tuple[Facts, dict[str, Tensor]]:
        facts, tensors = super().snapshot()
        facts |= {"given": sorted(self._given), "shape": asdict(self.settings), "endings": self._endings}
        facts["failures"] = [failure.to_json() for failure in self._failures]
        if self._best:
            finding, network, settings = self._best
            word = finding.word and finding.word.to_json()
            facts["best"] = {"none_up_to": finding.none_up_to, "word": word, "shape": asdict(settings)}
            tensors |= _best_tensors(network)
        return facts, tensors

    def restore(self, facts: Facts, fill: Fill) -> None:
        def shape(saved: Facts) -> TrainingSettings:
            # In version 1 every start had the settings of the run.
            stored: Any = saved.get("shape", facts["run"])
            return TrainingSettings(
                **{f.name: stored[f.name] for f in fields(TrainingSettings) if f.name in stored}
            )

        if dropped := set(facts.get("given", ())) - self._given.keys():
            raise self.refusal(f"is from a run that differs in {', '.join(sorted(dropped))}")
        self.settings = shape(facts)
        super().restore(facts, fill)
        endings = facts.get("endings", ["stalled"] * facts["start"])
        self._endings = [ending for ending in endings if _CAUSES[ending]]
        self._failures = [Failure(item["start"], saved_word(item["word"])) for item in facts["failures"]]
        if best := facts.get("best"):
            network = self.new_network(settings := shape(best), 0).to(self.device)
            fill(_best_tensors(network := network.hardened() if settings.stepwise else network))
            finding = Finding(best["word"] and saved_word(best["word"]), best["none_up_to"])
            self._best = _Best(finding, network, settings)

    def prove(self) -> Training:
        facts: Facts
        try:
            while ending := self._one_start():
                self._endings.append(ending)
                self.settings = self._shapes.after(self._endings)
                self.start_afresh(len(self._endings))
            facts = {"verdict": "proved"}
        except OutOfBudget as stop:
            facts = {"verdict": "unknown", "reason": f"{stop}{self._diagnosis()}"}
        self.require_finite()
        finding, network, settings = self._best or _Best(Finding(), self._rounded(), self.settings)
        if facts["verdict"] == "proved":
            facts["method"] = finding.method
        else:
            facts |= {"witness": finding.word, "none_up_to": finding.none_up_to}
        facts |= {"failures": tuple(self._failures), "endings": tuple(self._endings), "task": self.task}
        model = _model(network, settings)
        settings = replace(settings, bits=model.numbers.precision, fraction=model.numbers.fraction)
        facts, rounding = self.finish(facts, model.save), self.verdicts(network, settings).report(model)
        return Training(**facts, model=model, network=network, settings=settings, rounding=rounding)

    def _diagnosis(self) -> str:
        if not self._endings:
            return " during the first start"
        ((ending, count),) = Counter(self._endings).most_common(1)
        return f". {count} of {len(self._endings)} starts {_CAUSES[ending]}"

    def _one_start(self) -> Ending | None:
        """None if these initial weights led to a proof."""
        settings, label = self.settings, f"start {self.start + 1}"
        self.fit(f"{label}: training")
        while _is_promising(lengths := [word.length for word in self._own_failures()]):
            parts = [self.drawn, *self._failure_sets()]
            for _ in range(_STEPS_PER_ROUND):
                self.tick(f"{label}: retraining on failures", len(lengths), None)
                if settings.stepwise:
                    self._noisy_step(parts)
                elif not self.descend(parts, Rounded.of(settings), _ROUNDED_RATE, if_wrong=True):
                    break
            if settings.stepwise and wrong_share(self.network.hardened(), parts[:1]) > _WORTH_SIMPLIFYING:
                break
            finding = self._check(self._rounded(parts[:2]))
            if finding.word is None:
                return None if finding.is_empty else "undecided"
            if finding.word.length > self._longest:
                return "stalled"
            self._failures.append(Failure(self.start, finding.word))
        return "stalled" if max(lengths, default=0) > settings.length else "underfit"

    def _rounded(self, parts: Iterable[TrainingSet] = ()) -> Network | StepNetwork:
        """A copy of the network that is ready for `_model`."""
        if not self.settings.stepwise:
            return deepcopy(self.network)  # type: ignore[no-any-return]
        return Simplifier(self.network.hardened(), list(parts), self.options.budget).simplified()

    def _check(self, network: Network | StepNetwork) -> Finding:
        task, budget, model = self.task, self.options.budget, _model(network, self.settings)
        seconds = _CHECK_SECONDS * 1.1 ** self._endings.count("undecided")
        finding = find_difference(model, task.language, task.tokens, budget.share(_QUICK_CHECK_SECONDS))
        if finding.word is None and not finding.is_empty:
            # Past the reach of a quick search, guessing finds a failure far sooner than a proof gives up.
            finding.word = by_probing(model, task, _LONGEST_AS_WORD // 2, 0, budget.share(seconds)).witness
        if finding.word is None and not finding.is_empty:
            finding = find_difference(model, task.language, task.tokens, budget.share(seconds))
        if finding.is_empty or not self._best or finding.none_up_to >= self._best.finding.none_up_to:
            self._best = _Best(finding, network, self.settings)
        if not finding.is_empty:
            budget.check()
        return finding

    def _own_failures(self) -> list[Word]:
        """Those of earlier starts are left out: long words lead untrained weights into poor minima."""
        return [failure.word for failure in self._failures if failure.start == self.start]

    @property
    def _longest(self) -> int:
        return _LONGEST_AS_COUNTS if self.takes_counts else max(_LONGEST_AS_WORD, self.settings.length)

    def _failure_sets(self) -> list[TrainingSet]:
        """The failures so far, and their relatives."""
        failures = self._own_failures()
        relatives = dict.fromkeys(relative for word in failures for relative in _relatives(word))
        return [self._labelled(words) for words in (failures, relatives) if words]

    def _labelled(self, words: Iterable[Word]) -> TrainingSet:
        kept = [word for word in words if word.length <= self._longest]
        if self.takes_counts:
            return TrainingSet.of_counts(self.task, kept).to(self.device)
        spelled = list(map(self.task.encode, kept))
        return TrainingSet.of_prefixes(self.task, spelled, as_counts=False).to(self.device)


def _model(network: Network | StepNetwork, settings: TrainingSettings) -> Transformer:
    return network.as_model() if isinstance(network, StepNetwork) else rounded_model(network, settings)


def _best_tensors(network: Network | StepNetwork) -> dict[str, Tensor]:
    return {f"best/{name}": weight.detach() for name, weight in network.named_parameters()}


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
