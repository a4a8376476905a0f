"""What a user says of a PyTorch module: the ids of its tokens, what it reads first, and how it is read."""

from collections.abc import Mapping, Sequence
from math import isfinite
from numbers import Real
from typing import Any, NamedTuple

from crasp.errors import InputError
from crasp.logic.alphabet import Tokens, quote
from crasp.machine.task import Task
from crasp.transformer.floating.naming import start_id, token_ids
from crasp.transformer.floating.readout import END, Read, ReadOut, checked_read, read_out


class Conventions(NamedTuple):
    ids: dict[str, int] | None = None
    bos: int | str | None = None
    read: Read | None = None
    threshold: float | None = None

    @classmethod
    def of(
        cls, tokens: Sequence[str] | Mapping[str, int] | None, bos: Any, read: Any, threshold: Any
    ) -> "Conventions":
        if threshold is not None and not (isinstance(threshold, Real) and isfinite(threshold)):
            raise InputError(f"the threshold must be a finite number, not {threshold!r}")
        ids = None if tokens is None else token_ids(tokens)
        threshold = None if threshold is None else float(threshold)
        return cls(ids or None, bos, None if read is None else checked_read(read), threshold)

    def ids_for(self, tokens: Tokens) -> dict[str, int]:
        """By default a token's id is its place in the alphabet."""
        return self.ids or {token: place for place, token in enumerate(tokens) if token is not None}

    def closed(self, tokens: Tokens) -> Tokens:
        """The tokens of a question, with the module's own in place of a stand-in."""
        if None not in tokens:
            return tokens
        if self.ids is None:
            raise InputError("a PyTorch model needs its tokens, by id: list them with --tokens or --alphabet")
        own = [name for name in self.ids if _role(name) not in ("bos", "eos", "pad")]
        own = [name for name in own if self.bos not in (name, self.ids[name])]
        return tuple(dict.fromkeys([*own, *tokens[:-1]]))

    def ids_of(self, tokens: Tokens) -> list[int]:
        ids: Any = self.ids_for(tokens)
        if unknown := [token for token in tokens if token not in ids]:
            raise InputError(f"the model's tokens have no id for {quote(unknown[0])}")
        return [ids[token] for token in tokens]

    def start(self, tokens: Tokens) -> list[int]:
        """The ids that go before a word."""
        bos = self._special("bos", tokens) if self.bos is None else start_id(self.bos, self.ids or {})
        return [] if bos is None else [bos]

    def readout(self, width: int, task: Task, tokens: Tokens) -> ReadOut:
        """Logits follow the task's outputs, but those of a language model follow the ids."""
        ids, outputs = self.ids_for(tokens), task.names
        read = self.read or ("verdict" if len(outputs) == 1 and width <= 2 else "top")
        has_each_id = set(outputs) - set(END) <= ids.keys() and width > max(ids.values(), default=0)
        if has_each_id and (width != len(outputs) or (self.ids is not None and read == "top")):
            names = {id: token for token, id in ids.items()}
            end = self._special("eos", tokens)
            return read_out(read, width, list(map(names.get, range(width))), outputs, end)
        if read != "verdict" and not task.is_language and width != len(outputs):
            raise InputError(
                f"the model gives {width} logits, and the task has {len(outputs)} outputs: "
                "for a language model, name its ids with --tokens"
            )
        return read_out(read, width, None, outputs, None)

    def _special(self, role: str, tokens: Tokens) -> int | None:
        ids = self.ids or {}
        return next((ids[name] for name in ids if _role(name) == role and name not in tokens), None)


def _role(name: str) -> str:
    return str(name).strip("<>[]").lower()
