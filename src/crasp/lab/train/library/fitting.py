"""A training run of a library model, from its words to its folder."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor

from crasp.errors import InputError
from crasp.lab.coded import CodedTask
from crasp.lab.train.adam import training_mode
from crasp.lab.train.library.building import IdLayout, new_model
from crasp.lab.train.library.rows import LabelledRows, RowBatch, losses
from crasp.lab.train.library.saving import (
    ADDED_WORDS,
    check_folder,
    foreign_files,
    tokenizer_files,
    write_folder,
)
from crasp.lab.train.results import ArchTraining
from crasp.lab.train.runs import Facts, Fill, Run, saved_word
from crasp.lab.train.settings import ArchSettings, RunOptions
from crasp.logic.alphabet import OTHER
from crasp.logic.words import Word
from crasp.machine.task import Labels
from crasp.transformer.floating.readout import ReadOut

# Steps take their words from so many bands of length in turn, which saves over a third in padding.
# Adam's momentum spans more steps than that, so it still sees all lengths together.
_BANDS = 4
# The training accuracy is measured on an even sample of so many words.
_REPORTED_WORDS = 500


class ArchRun(Run[ArchSettings]):
    """`task` is closed. `added` holds the words beyond the drawn ones that the model has had to learn."""

    def __init__(
        self, task: CodedTask, settings: ArchSettings, options: RunOptions, longest_test: int = 0
    ) -> None:
        if options.out is not None:
            check_folder(options.out)
        if not (words := task.words(range(1, settings.length + 1), settings.words, settings.seed)):
            raise InputError(f"the task has no word up to length {settings.length}: raise --length")
        self.rows = LabelledRows(task, words)
        fitted = replace(settings, read=self._read(task, settings)).fitted_to(self.rows.longest, longest_test)
        self.layout = IdLayout.of(task.tokens, task.names, str(fitted.read))
        self.added: list[Word] = []
        super().__init__(task, fitted, options, settings.chosen)
        self._places = torch.tensor(self.layout.places, device=self.device)

    def new_network(self, settings: ArchSettings, seed: int) -> Any:
        return new_model(settings, self.layout, seed)

    def snapshot(self) -> tuple[Facts, dict[str, Tensor]]:
        facts, tensors = super().snapshot()
        return facts | {"added": [word.to_json() for word in self.added]}, tensors

    def restore(self, facts: Facts, fill: Fill) -> None:
        super().restore(facts, fill)
        self.added = list(map(saved_word, facts["added"]))

    def step(self, rate: float) -> None:
        # The learning rate rises over the first twentieth of the steps.
        rate = min(rate, 20 * (self.adam.steps + 1) / self.settings.steps)
        self.adam.descend(self.drawn_loss(), rate * self.settings.learning_rate)

    def drawn_loss(self) -> Tensor:
        """The loss on this step's batch, which follows from the seed and the step's number."""
        band, random = self.adam.steps % _BANDS, self.random()
        rows = (band + random.random(self.settings.batch)) * len(self.rows) / _BANDS
        found = self.losses(self.rows.batch(rows.astype(int), self.device), random)
        return found.sum() / max(1, len(found))

    def losses(self, batch: RowBatch, random: np.random.Generator | None = None) -> Tensor:
        return losses(self.logits(batch, random), batch.holds, str(self.settings.read), self._places)

    def logits(self, batch: RowBatch, random: np.random.Generator | None = None) -> Tensor:
        """At the scored positions. With `random` and offsets, each row starts anywhere that it fits."""
        ids, options = torch.nn.functional.pad(batch.codes, (1, 0), value=self.layout.start), {}
        if random is not None and self.settings.offsets:
            last = self.network.config.max_position_embeddings - 1
            offsets = torch.from_numpy(random.integers(last + 1 - batch.lengths.cpu().numpy())).to(ids)
            positions = offsets[:, None] + torch.arange(ids.shape[1], device=ids.device)
            # Without a mask, the library would take positions that stand still for the starts of new words.
            options = {"position_ids": positions.clamp(max=last), "attention_mask": torch.ones_like(ids)}
        logits: Tensor = self.network(ids, use_cache=False, **options).logits
        return logits[:, 1:][batch.scored]

    @torch.no_grad()
    def accuracy(self) -> float:
        """The share of training words that are right at every scored position."""
        readout, right = ReadOut(self.settings.read or "sets", self.layout.places), list[bool]()
        for chunk in self.rows.chunks():
            batch = self.rows.batch(chunk[:: -(-len(self.rows) // _REPORTED_WORDS)], self.device)
            logits, holds, wrong = (
                part.cpu().numpy() for part in (self.logits(batch), batch.holds, batch.scored.clone())
            )
            wrong[wrong.copy()] = readout.margins(logits, Labels(np.ones(len(holds), bool), holds)) <= 0
            right += list(np.atleast_1d(~wrong.any(1)))
        return float(np.mean(right))

    def result(self, facts: Facts) -> ArchTraining:
        self.require_finite()
        files, out = self._files(), self.options.out
        # Somebody may have put a file into the folder since the run began.
        is_taken = out is not None and bool(foreign_files(Path(out)))
        facts = self.finish(facts, lambda path: write_folder(path, files), beside=is_taken)
        facts |= {"tokens": self.layout.tokens, "accuracy": self.accuracy(), "added": tuple(self.added)}
        return ArchTraining(**facts, network=self.network, settings=self.settings, files=files)

    def _files(self) -> dict[str, bytes]:
        network, layout = self.network, self.layout
        network.config.architectures = [type(network).__name__]
        # A head that is tied to the embedding is listed once, as the library stores it.
        weights = {name: weight.detach().cpu() for name, weight in network.named_parameters()}
        unknown = OTHER if OTHER in self.task.tokens else None
        return {
            "config.json": network.config.to_json_string().encode(),
            "model.safetensors": save(weights, {"format": "pt"}),
            **tokenizer_files(layout.tokens, layout.start, unknown),
            **({ADDED_WORDS: "".join(f"{word}\n" for word in self.added).encode()} if self.added else {}),
        }

    def _read(self, task: CodedTask, settings: ArchSettings) -> Any:
        holding, outputs = self.rows.outputs_holding(), len(task.names)
        if settings.read == "verdict" and outputs > 1:
            raise InputError("a verdict is one output: pick it with --output, or use --read sets or top")
        if settings.read == "top" and (0 in holding or outputs == 1):
            raise InputError("--read top picks one of several outputs, and here none may hold: use sets")
        return settings.read or ("verdict" if outputs == 1 else "top" if holding == {1} else "sets")


def train_arch(
    task: CodedTask, settings: ArchSettings, options: RunOptions, longest_test: int = 0
) -> ArchTraining:
    """The model has positions for words of length `longest_test`."""
    with training_mode(settings, options.one_thread):
        run = ArchRun(task, settings, options, longest_test)
        return run.result(run.fitted())
