"""Programs to transformers, and back."""

from typing import TYPE_CHECKING, Literal

from crasp.api.inputs import Alphabet, Source, load_language, load_together
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget
from crasp.errors import InputError, needs_extra
from crasp.logic.alphabet import joint_tokens
from crasp.logic.program import Program
from crasp.machine.reader import program_of
from crasp.transformer.fixed.attention import Kind
from crasp.transformer.fixed.compiler import compile_program, compile_with_positions
from crasp.transformer.fixed.extraction.extractor import DEFAULT_MAX_SIZE
from crasp.transformer.fixed.extraction.program import extract_program
from crasp.transformer.fixed.model import Transformer
from crasp.translate.decompose import to_tl

if TYPE_CHECKING:
    import torch

    from crasp.transformer.torch.compiled import SoftmaxTransformer
    from crasp.transformer.torch.lens import Lens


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
    program = program_of(language, tokens, Budget(timeout, memory))
    if kind is None:
        kind = "fixed" if program.measures.fragment in ("tl", "plus") else "log"
    return compile_program(program, tokens, kind, one_head=one_head)


def extract(
    model: Source,
    *,
    to: Literal["cr", "tl"] = "cr",
    max_size: int = DEFAULT_MAX_SIZE,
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
    return to_tl(program, budget) if to == "tl" else program


def to_torch(
    source: Source, *, dtype: "torch.dtype | None" = None, alphabet: Alphabet = None
) -> "SoftmaxTransformer":
    """A compiled model, or that of a program, as a floating-point `nn.Module` with softmax attention.

    It is exact up to its `max_length`: millions of tokens in the default float64, and hundreds in float32.
    Here a program may use `period`, which becomes a position embedding, and `ago`, an attention bias.
    """
    with needs_extra("torch"):
        import torch

        from crasp.transformer.torch.compiled import SoftmaxTransformer

    model = _model_or_program(source, alphabet)
    if isinstance(model, Program) and model.measures.fragment == "extended":
        weights, positions = compile_with_positions(model, joint_tokens(model))
        return SoftmaxTransformer(weights, dtype or torch.float64, positions)
    return SoftmaxTransformer(compile(model) if isinstance(model, Program) else model, dtype or torch.float64)


def to_lens(source: Source, *, max_length: int = 1024, alphabet: Alphabet = None) -> "Lens":
    """The model of `to_torch`, if it has no positions, in TransformerLens, for up to `max_length` tokens."""
    with needs_extra("lens"):
        from crasp.transformer.torch.lens import as_lens

    model = _model_or_program(source, alphabet)
    return as_lens(compile(model) if isinstance(model, Program) else model, max_length)


def _model_or_program(source: Source, alphabet: Alphabet) -> Transformer | Program:
    language = load_language(source)
    if isinstance(language, Transformer) and alphabet is None:
        return language
    return program_of(language, joint_tokens(language, alphabet=alphabet), Budget())
