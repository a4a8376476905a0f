"""A fixed-point transformer as an input to any command."""

from typing import Any

from crasp.budget import Budget
from crasp.files import StrPath
from crasp.logic.alphabet import Tokens
from crasp.logic.program import Program
from crasp.machine.reader import Recognizer
from crasp.transformer.fixed import files
from crasp.transformer.fixed.extraction.program import extract_program
from crasp.transformer.fixed.reader import ModelReader
from crasp.transformer.fixed.weights import Vocabulary, Weights


class Transformer(Weights, Recognizer):
    """A transformer in fixed-point arithmetic: it reads BOS and a word, and accepts if its output is above 0.

    `arrays` gives its weights by name, `with_arrays` changes them, and `save` writes a model file.
    """

    @classmethod
    def load(cls, path: StrPath) -> "Transformer":
        return files.read_weights(path, cls)

    def save(self, path: StrPath) -> None:
        """Writes a `.safetensors` model file."""
        files.write_weights(self, path)

    @property
    def alphabet(self) -> tuple[str, ...] | None:
        return Vocabulary(self.tokens).alphabet

    @property
    def mentioned(self) -> tuple[str, ...]:
        return Vocabulary(self.tokens).mentioned

    def reader(self, tokens: Tokens) -> ModelReader:
        return ModelReader(self, tokens)

    def as_program(self, tokens: Tokens, budget: Budget) -> Program:
        return extract_program(self, tokens, budget)

    def describe(self, tokens: Tokens) -> dict[str, Any]:
        return {"fragment": self.attention.fragment, **self._shape}

    @property
    def _shape(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "depth": len(self.layers),
            "precision": self.numbers.precision,
            "fractional_bits": self.numbers.fraction,
            "width": self.width,
            "heads": max((heads for heads, _ in self.layout), default=0),
            "stages": max((stages for _, stages in self.layout), default=0),
            "weights": self.weight_count,
        }

    def to_json(self) -> dict[str, Any]:
        return {**self._shape, "alphabet": list(self.tokens), "names": list(self.names)}

    def __str__(self) -> str:
        return (
            "{kind} transformer: depth {depth}, width {width}, heads a layer {heads}, "
            "precision {precision} ({fractional_bits} fractional)"
        ).format(**self._shape)

    def __repr__(self) -> str:
        return f"<{self}>"
