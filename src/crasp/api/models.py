"""Programs to transformers, and back."""

from typing import TYPE_CHECKING, Literal

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget
from crasp.errors import InputError, UnsupportedError, needs_extra
from crasp.logic.program import Program
from crasp.transformer.compiler import compile_program
from crasp.transformer.extraction.context import MAX_EXTRACTED_SIZE
from crasp.transformer.extraction.program import extract_program
from crasp.transformer.model import Kind, Transformer

if TYPE_CHECKING:
    import torch

    from crasp.transformer.pytorch import SoftmaxTransformer


def compile(
    source: Source,
    kind: Kind | None = None,
    *,
    one_head: bool = False,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
) -> Transformer:
    """A transformer that agrees with `source` at every length. Its `save` writes a model file.

    `fixed` takes `plus` programs and `log` takes `full` ones; the default is `fixed` where that applies.
    `one_head` trades a `fixed` model's heads for twice the depth. The limits apply to finding the program
    of a regex or a model.
    """
    (language,), tokens = load_together(source, alphabet=alphabet)
    program = (
        language if isinstance(language, Program) else language.as_program(tokens, Budget(timeout, memory))
    )
    if kind is None:
        kind = "fixed" if program.measures.fragment in ("tl", "plus") else "log"
    return compile_program(program, tokens, kind, one_head=one_head)


def extract(
    model: Source,
    *,
    to: Literal["cr", "tl"] = "cr",
    max_size: int = MAX_EXTRACTED_SIZE,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
) -> Program:
    """The program of a model's weights: in `plus` for the `fixed` kind, and in `full` for `log`.

    `to="tl"` goes on to a program without counts (Proposition 5.4). Raises `LimitError` past `max_size`
    summands and connectives, and `OutOfBudget` past the other limits.
    """
    if to not in ("cr", "tl"):
        raise InputError(f"a model can be extracted to cr or tl, not {to!r}")
    (language,), tokens = load_together(model, alphabet=alphabet)
    if not isinstance(language, Transformer):
        raise InputError("extract needs a model, such as a .safetensors file that `crasp compile` wrote")
    budget = Budget(timeout, memory)
    program = extract_program(language, tokens, budget, max_size=max_size)
    return program
