"""`diff` where one side is a floating-point transformer."""

from pathlib import Path
from typing import Any

from crasp.api.inputs import Alphabet, Source, load_language
from crasp.budget import Budget, Progress
from crasp.decide.questions import domains_are_disjoint
from crasp.errors import InputError, UnsupportedError, needs_extra, whole_number
from crasp.files import StrPath
from crasp.machine import narrowing
from crasp.machine.lowered_tasks import as_task
from crasp.results.model_answer import ModelAnswer

_PICTURES = ".png", ".pdf", ".svg"


def from_torch(
    encoder: Any,
    *,
    embedding: Any,
    head: Any,
    tokens: Any,
    positions: Any = None,
    bos: int | str | None = None,
    read: str | None = None,
) -> Any:
    """An `nn.TransformerEncoder` as an input: `head(encoder(embedding(ids) + positions, causal mask))`.

    `positions` is an `nn.Embedding` or a tensor with a row for each position. `tokens`, `bos` and `read` are
    as for `load`. Nothing is put first unless `bos` says so. The modules are copied, and run in evaluation
    mode.
    """
    with needs_extra("hf"):
        from crasp.transformer.floating.model import FloatTransformer, Naming
        from crasp.transformer.floating.modules import Encoder
    return FloatTransformer.from_module(
        Encoder(encoder, embedding, head, positions), Naming(tokens, bos, read)
    )


def diff_model(
    left: Any,
    right: Any,
    *,
    within: Source | None,
    alphabet: Alphabet,
    max_length: int | None,
    plot: StrPath | None,
    device: str | None,
    budget: Budget,
    progress: Progress | None,
) -> ModelAnswer:
    """`left` and `right` are loaded, and one is a `FloatTransformer`."""
    with needs_extra("hf"):
        from crasp.checking.check import asking, check_model
        from crasp.checking.curves import margin_curves
        from crasp.transformer.floating.model import FloatTransformer

    if plot is not None:
        if Path(plot).suffix.lower() not in _PICTURES or not Path(plot).parent.is_dir():
            raise InputError(
                f"cannot write {plot}: a plot is a .png, .pdf or .svg file in a folder that exists"
            )
        with needs_extra("plot"):
            from crasp.checking.plot import plot_margins
    model_is_first = isinstance(left, FloatTransformer)
    model, other = (left, right) if model_is_first else (right, left)
    if isinstance(other, FloatTransformer):
        raise UnsupportedError("diff compares a floating-point model with a task: for two models, use probe")
    task = as_task(other)
    domains = [] if within is None else [load_language(within)]
    tokens = model.tokens_with(task, *domains, alphabet=alphabet)
    task = task.over(tokens)
    posed = model.on(tokens, task.names)
    task = narrowing.within(task, domains[0]) if domains else task
    max_length = None if max_length is None else whole_number("max_length", max_length, least=1)
    if device is not None:
        model.library.move_to(device)
    evidence = check_model(posed, task, tokens, budget, max_length=max_length, progress=progress)
    if evidence.word is None and not evidence.reason and domains_are_disjoint([task], tokens, Budget(0.5)):
        evidence.reason = "no word is in the domain"
    with asking(posed, task, tokens, Budget(budget.timeout / 2, budget.memory), max_length) as question:
        if plot is not None:
            plot_margins(margin_curves(question, evidence), evidence, plot)
        return ModelAnswer.of_model(question, evidence, model_is_first)
