"""Drawing the words of any task: in its own usual way if it has one, or else from what its outputs say."""

from collections import Counter
from functools import cached_property

from crasp.budget import Budget
from crasp.data.labels import Labeller, end_of
from crasp.data.sampling.by_verdict import Drawer
from crasp.data.sampling.draw import Draw, spread
from crasp.data.sampling.kinds import Sampler
from crasp.logic.alphabet import Tokens
from crasp.logic.builder import ago, any_of, historically, token
from crasp.logic.program import Program
from crasp.machine.reader import Language
from crasp.machine.task import Task

# After so many draws in a row that were all known, few other words of that length are likely.
_MOST_REPEATS = 100


class TaskSampler(Sampler):
    """Of a task that is not a language, the `accepted` words are the first of these that a bin has:

    1. Those that the task draws itself.
    2. If its outputs predict the next token, the *whole* words, which go on as predicted to their end.
    3. Those that end in its domain.
    """

    def __init__(self, task: Task, tokens: Tokens, *, seed: int = 0, budget: Budget | None = None) -> None:
        super().__init__(task.language or task.domain(), tokens, seed=seed, budget=budget)
        self.task = task
        if not task.is_language:
            self.labeller = Labeller(task, tokens, self._budget)

    def words(self, lengths: range, count: int) -> list[bytes]:
        """Words to try a model on: of a language, half accepted and half rejected."""
        words: list[bytes] = self.accepted(lengths, -(-count // 2) if self.task.language else count)
        return words + self.rejected(lengths, count - len(words)) if self.task.language else words

    def accepted(self, lengths: range, count: int) -> Draw:
        task = self.task
        with self._drawing(lengths) as draw:
            if task.can_draw:
                draw.is_usual, draw.uniform = True, False
                spread(lengths, count, self._random, lambda wanted: self._draw_usual(wanted, draw))
                # No other way of drawing knows of bins that count only a part of the word.
                draw.exhaustive = not task.bins_count_input
            if len(draw) == count or not draw.exhaustive:
                return draw
            if self._whole:
                self._draw_whole(self._whole, lengths, count, draw)
            if not self._whole or not (draw or task.can_draw):
                self._drawer.draw(lengths, count - len(draw), True, draw)
        return draw

    def _draw_usual(self, wanted: Counter[int], into: Draw) -> None:
        codes = self.labeller.coding.codes
        for length in wanted:
            repeats = 0
            while wanted[length] and repeats < _MOST_REPEATS:
                self._budget.check()
                if not (word := self.task.draw(length, self._random)):
                    break
                is_new = into.add(bytes(codes(word)))
                wanted[length] -= is_new
                repeats = 0 if is_new else repeats + 1

    def _draw_whole(self, whole: Drawer, lengths: range, count: int, into: Draw) -> None:
        if end_of(self.task) is not None:
            whole.draw(lengths, count - len(into), True, into)
            return
        # These words have one token more, which takes them out of the domain and has no label.
        longer, seen = [length + 1 for length in lengths], set[bytes]()
        while (before := len(into)) < count:
            found = whole.draw(longer, count - before, True, Draw(seen))
            into.take_first(count - before, (word[:-1] for word in found))
            into.uniform, into.exhaustive = False, found.exhaustive and not found
            if len(into) == before:
                break

    @cached_property
    def _whole(self) -> Drawer | None:
        language = None if self.task.language else _whole_words(self.task, self.tokens)
        return None if language is None else Drawer(language, self.tokens, self._random, self._budget)


def _whole_words(task: Task, tokens: Tokens) -> Language | None:
    """None if the outputs predict no tokens. With no output for the end, a word ends outside the domain."""
    end, program = end_of(task), task.program
    predicted = [name for name in task.names if name != end]
    if program is None or not predicted or not set(predicted) <= set(tokens):
        return None if end is None else task.output(end)
    was_asked, outputs = ago(program.domain, 1), program.outputs
    foreseen = any_of(token(name) & ago(outputs[name], 1) for name in task.names if name in tokens)
    is_over = program.domain & outputs[end] if end else was_asked & ~program.domain
    return Program(historically(~was_asked | foreseen) & is_over, alphabet=program.alphabet)
