"""What theory says of a task and a shape of model, before any training.

The *prediction* follows Huang et al.: a transformer generalizes to all lengths just if C-RASP defines the
task, with `ago` and `period` if it has positions. That a fixed-point model does no more is a theorem.
"""

from logging import getLogger
from typing import Literal

import numpy as np

from crasp.budget import Budget
from crasp.checking.rows import padded
from crasp.lab.coded import CodedTask, depends_only_on_counts
from crasp.lab.train.settings import ArchSettings, TrainingSettings
from crasp.logic.words import Word

Outlook = Literal["generalizes", "fails", "unknown"]

# `define` takes milliseconds on the tasks that a small transformer can learn.
_THEORY_SECONDS = 2.0
# Order shows on short words if it shows at all, and a few hundred of them have many counts in common.
_ORDER_LENGTH, _ORDER_WORDS = 12, 300


def fragment_of(task: CodedTask, positions: bool, seconds: float) -> str:
    """The smallest fragment that is known to define the task, or `none`, or `unknown`."""
    from crasp.automata.definition import definition_of

    program = task.task.program
    if program is not None and (positions or program.measures.fragment != "extended"):
        return program.measures.fragment
    source = task.task.language or task.task
    return definition_of(source, task.tokens, Budget(seconds), positions=positions, classify=True).fragment


def outlook(task: CodedTask, layers: int, positions: bool, kind: str | None, *, seconds: float) -> Outlook:
    fragment = fragment_of(task, positions, seconds)
    if _objection(task, fragment, layers, positions, kind):
        return "fails"
    # Whether a program in `full` has an equivalent in `plus` is not decided.
    return "unknown" if fragment == "unknown" or (kind, fragment) == ("fixed", "full") else "generalizes"


def reordered_pair(task: CodedTask) -> tuple[Word, Word] | None:
    """Two words with the same token counts and last token on which the task differs, if a sample has them."""
    if depends_only_on_counts(task.task, task.tokens):
        return None
    codes, inside = padded(task.words(range(1, _ORDER_LENGTH + 1), _ORDER_WORDS, seed=0))
    (domain, holds), seen = task.labels(codes), dict[bytes, tuple[bytes, bytes]]()
    for end, row in np.argwhere((domain & inside).T):
        word, outputs = codes[row, : end + 1].tobytes(), holds[row, end].tobytes()
        other, its_outputs = seen.setdefault(bytes(sorted(word)) + word[-1:], (word, outputs))
        if outputs != its_outputs:
            return task.decode(other), task.decode(word)
    return None


def warn_if_ruled_out(task: CodedTask, settings: TrainingSettings | ArchSettings) -> None:
    """Logs a warning, which Python prints unless the caller has set logging up."""
    warn = getLogger("crasp").warning
    if isinstance(settings, TrainingSettings):
        cause = objection(task, settings.layers, kind=settings.kind)
    else:
        cause = objection(task, settings.layers, positions=settings.positions != "none")
        if settings.until_length and settings.layers > (2 if settings.positions == "none" else 1):
            warn(
                "warning: diff proves this shape word by word, which ends near length 20. "
                "It goes far for one layer, and for two without positions."
            )
    if cause:
        warn("warning: %s", cause)


def objection(
    task: CodedTask, layers: int | None, *, positions: bool = False, kind: str | None = None
) -> str | None:
    """Why no model of this shape can be right at every length. `kind` is that of a fixed-point model."""
    return _objection(task, fragment_of(task, positions, _THEORY_SECONDS), layers, positions, kind)


def _objection(
    task: CodedTask, fragment: str, layers: int | None, positions: bool, kind: str | None
) -> str | None:
    if fragment == "none":
        claim = "no fixed-point model is" if kind else "theory predicts that no such model learns to be"
        helps = not positions and fragment_of(task, True, _THEORY_SECONDS) == "extended"
        remedy = " Positions help: use --arch gpt2 --positions learned." if helps else ""
        reach = "even with" if positions else "without"
        return f"{claim} right at every length: C-RASP cannot define this task {reach} positions.{remedy}"
    if kind == "fixed" and fragment == "full" and task.task.program is None:
        return "no `fixed` model is right at every length: the task is outside `plus`. Use --kind log."
    if layers == 1 and not positions and (pair := reordered_pair(task)):
        return (
            "no one-layer model is right on this task: it sees only token counts and the last token, "
            f"and the task tells {pair[0]} from {pair[1]}. Use --layers 2 or more."
        )
    return None
