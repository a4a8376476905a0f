"""One interface for every task, so that comparing, sampling, auditing and training are each written once.

A *task* has named *outputs*, each true or false at every position, and a *domain*: the positions that count.
A word is in the domain if its last position is. A language is the task with one output and no domain.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Sequence
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from crasp.budget import Budget
from crasp.errors import InputError, UnsupportedError
from crasp.logic.alphabet import Tokens, closed_alphabet, quote_some
from crasp.logic.program import Program
from crasp.logic.task_program import ACCEPT as ACCEPT
from crasp.logic.task_program import TaskProgram
from crasp.machine.gates import Reads
from crasp.machine.lowering import Lowering
from crasp.machine.reader import Language, Reader, Recognizer, program_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Labels(NamedTuple):
    """What a task says at every position of some rows of codes. No output holds outside the domain."""

    domain: "NDArray[np.bool_]"  # [row, position]
    holds: "NDArray[np.bool_]"  # [row, position, output]; perhaps not contiguous

    @classmethod
    def of(cls, planes: "NDArray[np.bool_]") -> "Labels":
        """From the verdicts of a task's machine."""
        return cls(planes[0], planes[1:].transpose(*range(1, planes.ndim), 0))

    @classmethod
    def of_masks(cls, masks: Collection[int | None], width: int) -> "Labels":
        """One position for each mask of a step, and no rows."""
        import numpy as np

        holds = np.array([[(mask or 0) >> j & 1 for j in range(width)] for mask in masks], bool)
        return cls(np.array([mask is not None for mask in masks], bool), holds.reshape(-1, width))


class TaskReader(ABC):
    """A deterministic machine over token codes, like a `Reader`, whose steps say which outputs hold.

    Keep it for as long as you can: it remembers its steps and its compiled code.
    """

    start: Hashable
    # The number of outputs.
    width: int
    # Where a state is the whole word so far: the mask at the end of one word, without those on its prefixes.
    on_word: Callable[[list[int]], int | None] | None = None

    @abstractmethod
    def step(self, state: Any, code: int) -> tuple[Hashable, int | None]:
        """The next state, and a mask whose bit j says that output j holds, or None outside the domain."""

    def is_dead(self, state: Any) -> bool:
        """Whether no later step is in the domain. False is always safe."""
        return False

    def labels(self, codes: "NDArray[np.integer[Any]]") -> Labels:
        """The labels of each row of `codes`. None depends on a later token, so any code serves as padding."""
        import numpy as np

        kinds: dict[int | None, int] = {}
        found = np.empty(codes.shape, np.intp)
        for row, word in enumerate(codes):
            state = self.start
            for position, code in enumerate(word.tolist()):
                state, mask = self.step(state, code)
                found[row, position] = kinds.setdefault(mask, len(kinds))
        domain, holds = Labels.of_masks(kinds, self.width)
        return Labels(domain[found], holds[found])


class Task(ABC):
    """A subclass sets `names`, `alphabet` and `mentioned`, and writes `reader`. The rest has defaults."""

    # The outputs, in the order of masks, labels and the flags of data files.
    names: tuple[str, ...]
    # The declared tokens, or None where the alphabet is open; and the tokens told apart from the stand-in.
    alphabet: tuple[str, ...] | None
    mentioned: tuple[str, ...]
    # The task's formulas, if it is written as a program.
    program: TaskProgram | None = None
    # The same input as a language, if it has one output and no domain.
    language: Language | None = None
    # Whether the task has a usual way of drawing words, which `draw` follows.
    can_draw = False
    # The task whose way of drawing this one follows, if it has none of its own.
    like: "Task | None" = None
    # Whether a word's *bin*, the length that `draw` is asked for, counts only its input and not the answer.
    bins_count_input = False

    @abstractmethod
    def reader(self, tokens: Tokens) -> TaskReader: ...

    def over(self, tokens: Tokens) -> "Task":
        """The task in a question about these tokens. It differs only if its outputs follow the alphabet."""
        return self

    def domain(self) -> Language:
        """The words in the domain."""
        return _Part(self, None)

    def output(self, name: str) -> Language:
        """The words in the domain at whose last position this output holds."""
        return _Part(self, self.names.index(name))

    def lowered(self, lowering: Lowering) -> tuple[int, list[int]]:
        """Adds the task to a circuit: the domain's literal, and each output's, which counts inside it."""
        shared = _Shared(self.reader(lowering.tokens))
        parts = [_PartReader(shared, place) for place in (None, *range(len(self.names)))]
        domain, *outputs = (2 * lowering.place(Reads, part) for part in parts)
        return domain, outputs

    def as_program(self, tokens: Tokens, budget: Budget) -> TaskProgram:
        """A program that is equivalent over `tokens`. Raises what `Recognizer.as_program` raises."""
        domain = program_of(self.domain(), tokens, budget).output
        outputs = {name: program_of(self.output(name), tokens, budget).output for name in self.names}
        return TaskProgram(outputs, domain=domain, alphabet=closed_alphabet(tokens))

    def describe(self, tokens: Tokens) -> dict[str, Any]:
        """What `info` reports beside the alphabet and the outputs: a `fragment`, and facts of its own."""
        return {"fragment": "unknown"}

    def draw(self, length: int, rng: Random) -> Sequence[str] | None:
        """A random whole word of the bin `length`, or None if there is none. Needs `can_draw`."""
        assert self.like is not None
        return self.like.draw(length, rng)

    def drawing_like(self, other: "Task") -> Self:
        """This task, after it has taken over the other's way of drawing words."""
        self.like, self.can_draw, self.bins_count_input = other, other.can_draw, other.bins_count_input
        return self

    def next_tokens(self) -> "Task | None":
        """What `next:` makes of a language that states its own next tokens, and so need not be regular."""
        return None

    @property
    def is_language(self) -> bool:
        """Whether answers should speak of accepting and rejecting, rather than of named outputs."""
        return self.language is not None and self.names == (ACCEPT,)

    def __repr__(self) -> str:
        tokens = "any tokens" if self.alphabet is None else quote_some(self.alphabet)
        outputs = "" if self.is_language else f" with the outputs {quote_some(self.names)}"
        return f"<Task over {tokens}{outputs}>"

    def holding(self, mask: int | None) -> list[str] | None:
        """The sorted names of the outputs in a step's mask, or None outside the domain."""
        return None if mask is None else sorted(name for j, name in enumerate(self.names) if mask >> j & 1)


def is_float_model(loaded: object) -> bool:
    """Whether it is a `FloatTransformer`. That is asked by an attribute, since importing it takes seconds."""
    return isinstance(loaded, Task) and hasattr(loaded, "tokens_with")


def matching_places(left: Task, right: Task) -> list[int]:
    """For each output of `left`, the place of its namesake in `right`. A language matches any one output."""
    if len(left.names) == len(right.names) == 1 and ACCEPT in (*left.names, *right.names):
        return [0]
    places = {name: place for place, name in enumerate(right.names)}
    if places.keys() != set(left.names):
        first, second = (
            "one verdict" if t.names == (ACCEPT,) else quote_some(t.names) for t in (left, right)
        )
        raise InputError(f"the inputs have different outputs, {first} and {second}: pick one with --output")
    return [places[name] for name in left.names]


class _Part(Recognizer):
    """One output of a task, or with no `place` its domain, as a language."""

    def __init__(self, task: Task, place: int | None) -> None:
        self._task, self._place = task, place

    @property
    def alphabet(self) -> tuple[str, ...] | None:
        return self._task.alphabet

    @property
    def mentioned(self) -> tuple[str, ...]:
        return self._task.mentioned

    def reader(self, tokens: Tokens) -> Reader:
        return _PartReader(self._task.reader(tokens), self._place)

    def as_program(self, tokens: Tokens, budget: Budget) -> Program:
        raise UnsupportedError(
            "this needs a program, and a trained model or a task in Python has none\n"
            "hint: learn --target finds a program for it, and diff compares it with one"
        )

    def describe(self, tokens: Tokens) -> dict[str, Any]:
        return {"fragment": "unknown"}


class _Shared(TaskReader):
    """Lets the gates of one circuit, which each ask in turn, share one step or one pass."""

    def __init__(self, whole: TaskReader) -> None:
        self._whole, self.start, self.width = whole, whole.start, whole.width
        self._last_step: Any = None, None, None
        self._last_pass: Any = None, None

    def step(self, state: Any, code: int) -> tuple[Hashable, int | None]:
        if state is not self._last_step[0] or code != self._last_step[1]:
            self._last_step = state, code, self._whole.step(state, code)
        found: tuple[Hashable, int | None] = self._last_step[2]
        return found

    def is_dead(self, state: Any) -> bool:
        return self._whole.is_dead(state)

    def labels(self, codes: "NDArray[np.integer[Any]]") -> Labels:
        asked = codes.shape, codes.dtype, codes.tobytes()
        if asked != self._last_pass[0]:
            self._last_pass = asked, self._whole.labels(codes)
        found: Labels = self._last_pass[1]
        return found


class _PartReader(Reader):
    def __init__(self, whole: TaskReader, place: int | None) -> None:
        self._whole, self._place, self.start = whole, place, whole.start
        if on_word := whole.on_word:
            self.on_word = lambda word: self._holds(on_word(word))

    def step(self, state: Any, code: int) -> tuple[Hashable, bool]:
        state, mask = self._whole.step(state, code)
        return state, self._holds(mask)

    def _holds(self, mask: int | None) -> bool:
        return mask is not None and (self._place is None or mask >> self._place & 1 == 1)

    def settled(self, state: Any) -> bool | None:
        return False if self._whole.is_dead(state) else None

    def verdicts(self, codes: "NDArray[np.integer[Any]]") -> "NDArray[np.bool_]":
        domain, holds = self._whole.labels(codes)
        return domain if self._place is None else holds[..., self._place]
