"""The settings of each start: depth and length come from the task, and the size grows after underfitting."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from crasp.budget import Budget
from crasp.decide.questions import find_difference
from crasp.errors import CraspError, LimitError
from crasp.lab.coded import CodedTask
from crasp.lab.train.settings import TrainingSettings
from crasp.lab.train.theory import reordered_pair
from crasp.logic.formula import Op, walk
from crasp.logic.linear import difference
from crasp.logic.program import Program
from crasp.machine.reader import program_of

# How a start ended without a proof: wrong within its training length, wrong beyond it, or neither refuted
# nor proved by `diff`.
Ending = Literal["underfit", "stalled", "undecided"]

_STEP_DEFAULTS = {"width": 8, "hidden": 12, "words": 600, "steps": 800, "batch": 64, "learning_rate": 0.15}
# These say what the dense model is to be, so with any of them no step network is tried.
_DENSE_ONLY = {"heads", "width", "hidden", "value_width", "bits", "fraction", "learning_rate", "round_aware"}
# Most starts underfit by bad luck, so a size gets so many of them. Growth stops where a start takes a minute.
_UNDERFITS_PER_SIZE, _MOST_GROWTHS = 4, 3
# Past these, one start would use up the time. A program that deep is seldom the shallowest for its task.
_MOST_LAYERS, _LONGEST = 5, 256
_STUDY_SECONDS = 3.0


class Shapes:
    """`given` has the settings that the user chose, which never change."""

    def __init__(self, task: CodedTask, given: dict[str, Any], budget: Budget) -> None:
        order_matters = reordered_pair(task) is not None
        self._given, self._n_tokens = given, len(task.tokens)
        depth, self._scale = _depth_and_scale(task, budget.share(_STUDY_SECONDS))
        self._deepest = min(_MOST_LAYERS, max(depth, 2 * order_matters, 1))
        self._layers = given.get("layers", self._deepest if order_matters else 1)
        self._may_step = not _DENSE_ONLY & given.keys() and given.get("kind") != "fixed"

    def after(self, endings: Sequence[Ending]) -> TrainingSettings:
        """The settings of the start that follows these."""
        # Where one dense layer will do, its start is the quicker, so it gets the first try.
        is_stepwise = self._may_step and (self._layers > 1 or len(endings) > 0)
        for growths in range(min(endings.count("underfit") // _UNDERFITS_PER_SIZE, _MOST_GROWTHS), 0, -1):
            with suppress(LimitError):
                return self._grown(is_stepwise, growths)
        return self._grown(is_stepwise, 0)

    def _grown(self, is_stepwise: bool, growths: int) -> TrainingSettings:
        # A step network learns best from short words, where few sums are far from their steps.
        length = max(12, 2 * self._scale + 2) if is_stepwise else 2 * max(self._scale, 5) + 10
        # Order may matter only on words longer than those that were looked at.
        layers = (self._layers, self._deepest, self._deepest + 1)[min(growths, 2)]
        chosen = (_STEP_DEFAULTS if is_stepwise else {}) | {"length": min(length, _LONGEST), "layers": layers}
        base = TrainingSettings.of(chosen | self._given, self._n_tokens, proving=True)
        sizes = {"width", "hidden", "steps"} - self._given.keys()
        grown: dict[str, Any] = {name: getattr(base, name) * (2 + growths) // 2 for name in sizes}
        return replace(base, **grown, stepwise=is_stepwise)


def _depth_and_scale(task: CodedTask, budget: Budget) -> tuple[int, int]:
    """The depth of the task's program, and the length by which its constants and both verdicts show."""
    depth, lengths = 1, [1]
    with suppress(CraspError):
        for verdict in (True, False):
            word = find_difference(task.language, Program(verdict), task.tokens, budget).word
            lengths.append(word.length if word else 1)
        program = program_of(task.language, task.tokens, budget)
        depth = program.measures.depth
        for form in (difference(node) for node in walk(program.output) if node.op is Op.COMPARE):
            lengths.append(abs(form.constant) // min(map(abs, form.weights.values()), default=1))
    return depth, max(lengths)
