"""What `convert` returns."""

from dataclasses import dataclass, field
from typing import Any

from crasp.errors import InputError
from crasp.logic.alphabet import Token, quote
from crasp.logic.program import Program
from crasp.logic.task_program import TaskProgram
from crasp.logic.words import Word


@dataclass(frozen=True)
class Conversion:
    """`text` is the result as its file would hold it, and `program` is there if that is a program.

    `projection` maps each token of a `depth2` program to the original one.
    """

    form: str
    text: str = field(repr=False)
    program: Program | TaskProgram | None = None
    projection: dict[str, Token] | None = field(default=None, repr=False)

    def project(self, word: Word) -> Word:
        """The original's word that a word of the result stands for. Only `depth2` changes tokens."""
        if self.projection is None:
            return word
        originals: dict[Token, Token] = dict([(None, None), *self.projection.items()])
        if strays := [token for block, _ in word.runs for token in block if token not in originals]:
            raise InputError(f"{quote(strays[0])} is not a token of the depth-2 program")
        return Word.from_runs((tuple(map(originals.get, block)), repeats) for block, repeats in word.runs)

    def to_json(self) -> dict[str, Any]:
        program = None if self.program is None else self.text
        return {"form": self.form, "text": self.text, "program": program, "projection": self.projection}

    def __str__(self) -> str:
        return self.text
