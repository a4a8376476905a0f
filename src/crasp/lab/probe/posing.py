"""Giving any kind of model a task. PyTorch is imported only for a model that has brought it already."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from crasp.budget import Budget
from crasp.errors import InputError
from crasp.lab.probe.conventions import Conventions
from crasp.lab.probe.subjects import FunctionSubject, Subject, of_input
from crasp.logic.alphabet import Tokens, joint_tokens
from crasp.machine.task import Task, is_float_model
from crasp.transformer.fixed.weights import Vocabulary


def question_tokens(model: Any, given: Conventions, *inputs: Any, alphabet: Iterable[str] | None) -> Tokens:
    """The tokens that a question about `model` and the other inputs is over."""
    if is_float_model(model):
        return tuple(model.tokens_with(*inputs, alphabet=alphabet))
    if not _is_module(model):
        return joint_tokens(*[model] * isinstance(model, Task), *inputs, alphabet=alphabet)
    from crasp.transformer.torch.module import TransformerModule

    if isinstance(model, TransformerModule):
        return joint_tokens(Vocabulary(model.tokens), *inputs, alphabet=alphabet)
    return given.closed(joint_tokens(*inputs, alphabet=alphabet))


def subject_of(
    model: Any, task: Task, tokens: Tokens, given: Conventions, budget: Budget
) -> AbstractContextManager[Subject]:
    """`model` is a loaded input as a task, a function or a module."""
    if _is_module(model):
        from crasp.lab.probe.modules import of_module

        return of_module(model, task, tokens, given, budget)
    if is_float_model(model):
        from crasp.lab.probe.modules import PosedSubject

        if given != Conventions(threshold=given.threshold):
            raise InputError("this model is loaded already: give tokens, bos and read to crasp.load")
        return nullcontext(PosedSubject(model.on(tokens, task.names), given.threshold, budget))
    if given != Conventions():
        raise InputError("tokens, bos, read and threshold apply only to a PyTorch module or a model's folder")
    if isinstance(model, Task):
        return nullcontext(of_input(model.over(tokens), task, tokens))
    return nullcontext(FunctionSubject(model, task, tokens, budget))


def _is_module(model: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.nn.Module)
