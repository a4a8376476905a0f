"""A floating-point transformer as an input: its weights, the names of its ids, and how it is read."""

import copy
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crasp.errors import InputError, LimitError
from crasp.logic.alphabet import HasTokens, Tokens, joint_tokens, quote, quote_all
from crasp.machine.task import ACCEPT, Labels, Task, TaskReader
from crasp.transformer.floating.architecture import Architecture
from crasp.transformer.floating.describing import Undescribed, describe
from crasp.transformer.floating.forward import forward
from crasp.transformer.floating.modules import Encoder, LibraryModel, NoPositions
from crasp.transformer.floating.naming import SPECIAL_NAME, start_id, token_ids
from crasp.transformer.floating.naming import Naming as Naming
from crasp.transformer.floating.readout import Read, ReadOut, checked_read, read_out
from crasp.transformer.floating.weights import Floats, Integers

# The longest word on which attention is worked out position by position, in time that grows as its square.
MAX_ATTENDED_TOKENS = 20_000

# Short rows try many tokens, and a long one shows a window or a scale that depends on the length.
_TRIAL_SHAPES = (8, 32), (1, 300)
# Llama and GPT-NeoX keep their norms, angles and softmax in float32, even in a float64 model.
_TOLERANCE, _TOLERANCE_WITH_FLOAT32 = 1e-8, 1e-3
_POSITIONS_AT_ONCE = 1 << 14


class FloatTransformer(Task):
    """A trained transformer with softmax attention. It means its stored weights in real arithmetic.

    `architecture` is our own description of it, which proofs need. If there is none, `undescribed` says why.
    """

    mentioned = ()

    def __init__(self, library: LibraryModel, naming: Naming, undescribed: str | None = None) -> None:
        self.library, self.undescribed = library, undescribed
        config = library.config
        self.vocabulary = library.vocabulary
        if naming.tokens is None:
            raise InputError(
                f"the model has no tokenizer: name its {self.vocabulary} ids in order, as in "
                '--tokens a,b,bos or crasp.load(model, tokens=["a", "b", "bos"])'
            )
        self.ids = token_ids(naming.tokens, self.vocabulary)
        self._is_bos_given = naming.bos is not None
        self._bos = (
            start_id(naming.bos, self.ids, self.vocabulary) if self._is_bos_given else self._config_id("bos")
        )
        self._is_language_model = config is not None and library.module.get_output_embeddings() is not None
        self.read = self._default_read() if naming.read is None else checked_read(naming.read)
        self.architecture: Architecture | None = None
        self.is_causal = self._compare()
        # A config often has such ids by default, so they count only where their names agree.
        marked = {id for token, id in self.ids.items() if SPECIAL_NAME.fullmatch(token)}
        special = {self._config_id(role) for role in ("bos", "pad", "eos")} & marked
        special |= {self._bos, library.padding}
        self.alphabet = tuple(token for token, id in self.ids.items() if id not in special) or None
        logit_names = self._logit_names() or list(map(str, range(library.width)))
        self.names = (ACCEPT,) if self.read == "verdict" else tuple(filter(None, logit_names))
        if self.read == "verdict":
            self.language = self.output(ACCEPT)

    @classmethod
    def from_folder(cls, folder: Path, naming: Naming) -> "FloatTransformer":
        from crasp.transformer.floating.folders import read_folder, tokens_of

        module, unread = read_folder(folder)
        if naming.tokens is None:
            naming = naming._replace(tokens=tokens_of(folder))
        undescribed = f"it stores the unknown weight {unread[0]}" if unread else None
        return cls(LibraryModel(module), naming, undescribed)

    @classmethod
    def from_module(cls, module: Any, naming: Naming) -> "FloatTransformer":
        """Works on a copy, so the caller's module keeps its mode and may go on training."""
        return cls(LibraryModel(copy.deepcopy(module)), naming)

    @property
    def positions(self) -> int | None:
        """How many positions it has, or None if it has no last one."""
        module = self.library.module
        if isinstance(module, Encoder):
            return None if module.position_table is None else len(module.position_table)
        has_none = isinstance(getattr(module.base_model, "wpe", None), NoPositions)
        if has_none or (self.architecture and self.architecture.positions == "none"):
            return None
        count = getattr(module.config, "max_position_embeddings", None)
        # Some families write -1 for no limit.
        return count if isinstance(count, int) and count > 0 else None

    @property
    def sees_only_counts(self) -> bool:
        """Whether its logits follow from the token counts and the last token."""
        model = self.architecture
        return model is not None and model.positions == "none" and len(model.layers) == 1

    @property
    def has_cells(self) -> bool:
        """Whether the last layer's input follows from the token and either its position or the counts."""
        model = self.architecture
        return model is not None and len(model.layers) == (2 if model.positions == "none" else 1)

    def tokens_with(self, *tasks: HasTokens, alphabet: Iterable[str] | None = None) -> Tokens:
        """The tokens of a question: those declared, or else the model's own and those mentioned."""
        tokens = joint_tokens(*tasks, alphabet=alphabet)
        if None not in tokens:
            return tokens
        start = None if self._is_bos_given else self._bos
        for token, id in self.ids.items():
            if id == start and token not in tokens and not SPECIAL_NAME.fullmatch(token):
                raise InputError(
                    f"the config puts {quote(token)}, id {id}, first, and the task declares no alphabet: "
                    "say with --bos what comes first, or with --alphabet which tokens words have"
                )
        return tuple(dict.fromkeys([*(self.alphabet or ()), *tokens[:-1]]))

    def on(self, tokens: Tokens, outputs: Sequence[str]) -> "PosedModel":
        """The model as it answers a task with these tokens and outputs."""
        for token in tokens:
            if token not in self.ids:
                known = quote_all(list(self.ids)[:30])
                raise InputError(f"the model has no token {quote(token)}: its tokens are {known}")
            if self.ids[token] == self.library.padding:
                raise InputError(
                    f"the model takes {quote(token)}, id {self.library.padding}, for padding, and skips it "
                    "at the end of a word: give the config another pad_token_id"
                )
        ids = [self.ids[token] for token in tokens if token is not None]
        bos = self._bos if self._is_bos_given or self._bos not in ids else None
        end = self._config_id("eos") if self._is_language_model else None
        readout = read_out(self.read, self.library.width, self._logit_names(), outputs, end)
        return PosedModel(self, np.array(ids), np.array([] if bos is None else [bos], np.int64), readout)

    def reader(self, tokens: Tokens) -> TaskReader:
        return _FloatReader(self.on(tokens, self.names), len(self.names))

    def describe(self, tokens: Tokens) -> dict[str, Any]:
        model, start = self.architecture, self.on(tokens, self.names).start
        facts: dict[str, Any] = {
            "fragment": "floating",
            "architecture": type(self.library.module).__name__,
            "parameters": sum(weight.numel() for weight in self.library.module.parameters()),
            "dtype": self.library.dtype,
            "read": self.read,
            "bos": int(start[0]) if len(start) else None,
            "max_length": self.positions and self.positions - len(start),
        }
        if model is None:
            return {**facts, "proofs": f"none, since {self.undescribed}"}
        shape = {"layers": len(model.layers), "width": model.width, "heads": model.layers[0].heads}
        proofs = "length by length" if self.has_cells else "word by word"
        proofs = "at every length" if self.sees_only_counts else proofs
        return {**facts, **shape, "positions": model.positions, "proofs": proofs}

    def _compare(self) -> bool:
        """Describes the model if our forward pass equals the library's, and says whether it is causal."""
        ids = [id for id in self.ids.values() if id != self.library.padding] or [0]
        rng = np.random.default_rng(0)
        trials = [
            rng.choice(ids, (rows, min(length, self.positions or length))) for rows, length in _TRIAL_SHAPES
        ]
        try:
            if self.undescribed is None:
                self.architecture = _compared(describe(self.library.module), self.library.precise, trials)
                return True
        except Undescribed as reason:
            self.undescribed = str(reason)
        if self.library.pools and not hasattr(self.library.module, "score"):
            return False
        at_once, one_by_one = (
            self.library.logits(trials[0][:, :6], is_causal=each) for each in (True, False)
        )
        return _agree(at_once, one_by_one, 1e-4 if self.library.dtype in ("float32", "float64") else 2e-2)

    def _default_read(self) -> Read:
        if getattr(self.library.config, "problem_type", None) == "multi_label_classification":
            return "sets" if self.library.width > 1 else "verdict"
        return "top" if self._is_language_model or self.library.width > 2 else "verdict"

    def logit_name(self, place: int) -> str:
        names = self._logit_names()
        return (names and names[place]) or f"<{place}>"

    def _logit_names(self) -> list[str | None] | None:
        width = self.library.width
        if self._is_language_model:
            tokens = {id: token for token, id in self.ids.items()}
            return [tokens.get(id) for id in range(width)]
        labels = getattr(self.library.config, "id2label", None) or {}
        names = [labels.get(place, f"LABEL_{place}") for place in range(width)]
        return None if names == [f"LABEL_{place}" for place in range(width)] else list(map(str, names))

    def _config_id(self, role: str) -> int | None:
        id = getattr(self.library.config, f"{role}_token_id", None)
        id = id[0] if isinstance(id, list) and id else id
        return id if isinstance(id, int) and 0 <= id < self.vocabulary else None


@dataclass(frozen=True, eq=False)
class PosedModel:
    """A model that is given a task: the id of each token code, the ids put first, and the read-out."""

    model: FloatTransformer
    ids: Integers
    start: Integers
    readout: ReadOut

    @property
    def longest(self) -> int | None:
        """The length of the longest word that it has positions for."""
        return self.model.positions and self.model.positions - len(self.start)

    def ids_of(self, codes: Any) -> Integers:
        length = codes.shape[1]
        if self.longest is not None and length > self.longest:
            raise InputError(
                f"the model has positions for {self.longest:,} tokens, and the word has {length:,}"
            )
        if length > MAX_ATTENDED_TOKENS and not self.model.sees_only_counts:
            raise LimitError(f"for this model a word has a limit of {MAX_ATTENDED_TOKENS:,} tokens")
        return np.hstack([np.tile(self.start, (len(codes), 1)), self.ids[codes]])

    def logits(self, codes: Any) -> Floats:
        """The logits after each token, in float64."""
        model, ids = self.model, self.ids_of(codes)
        if model.architecture is None:
            return model.library.precise.logits(ids, is_causal=model.is_causal)[:, len(self.start) :]
        rows = max(1, _POSITIONS_AT_ONCE // ids.shape[1])
        parts = [forward(model.architecture, ids[at : at + rows]).center for at in range(0, len(ids), rows)]
        return np.concatenate(parts)[:, len(self.start) :]

    def quick_margins(self, codes: Any, labels: Labels) -> Floats:
        """The margins in the model's own precision and on its device, for a search. They prove nothing."""
        logits = self.model.library.logits(self.ids_of(codes), is_causal=self.model.is_causal)
        return self.readout.margins(logits[:, len(self.start) :], labels)


class _FloatReader(TaskReader):
    """A state is the word so far."""

    start = ()

    def __init__(self, posed: PosedModel, width: int) -> None:
        self._posed, self.width = posed, width

    def step(self, state: tuple[int, ...], code: int) -> tuple[Hashable, int]:
        word = (*state, code)
        holds = self.labels(np.array([word])).holds[0, -1]
        return word, sum(1 << int(place) for place in np.flatnonzero(holds))

    def labels(self, codes: Any) -> Labels:
        return Labels(np.ones(codes.shape, bool), self._posed.readout.outputs(self._posed.logits(codes)))


def _compared(model: Architecture, library: LibraryModel, trials: list[Integers]) -> Architecture:
    is_float64 = library.config is None or library.config.model_type == "gpt2"
    tolerance = _TOLERANCE if is_float64 else _TOLERANCE_WITH_FLOAT32
    for ids in trials:
        ours = forward(model, ids).center
        theirs, last = library.logits(ids, is_causal=True), library.last_logits(ids)
        if not (_agree(ours, theirs, tolerance) and _agree(ours[:, -1], last, tolerance)):
            raise Undescribed("our forward pass does not give the library's logits")
    return model


def _agree(ours: Floats, theirs: Floats, tolerance: float) -> bool:
    return ours.shape == theirs.shape and np.abs(ours - theirs).max() <= tolerance * np.abs(theirs).max()
