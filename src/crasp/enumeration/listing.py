"""Going through a whole class of programs in order of size, on all cores.

Small sizes are built from the leaves up (`trees`). Where only the programs that fit some labels are wanted,
the larger ones are searched for from the root down (`descent`).
"""

from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import chain, islice
from threading import Event
from time import monotonic
from typing import NamedTuple

import numpy as np

from crasp.budget import Budget, OutOfBudget, Progress, usable_cores
from crasp.enumeration.behaviours import Behaviours
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.descent import Descent, Spines, listed_sizes
from crasp.enumeration.grammar import FORMULA
from crasp.enumeration.groups import Group, Step
from crasp.enumeration.kernel import Ints
from crasp.enumeration.labels import LabelledPrefixes
from crasp.enumeration.screen import Screen
from crasp.enumeration.trees import Forest
from crasp.logic.alphabet import Tokens
from crasp.logic.formula import Formula

# Thresholds and depths are packed into fixed fields. No machine gets near this size over two tokens.
MAX_ENUMERATED_SIZE = 30

Filter = Callable[[Behaviours, Ints], Ints]

# A job copies the store, so it must do work in proportion.
_FEWEST_TREES_A_JOB = 200_000
# Past this many, threads mostly wait for the interpreter.
_MOST_THREADS = 16
# After a size with fewer trees, building all of the next is quicker than the many small steps of a descent.
# And where the last size has fewer than the second number, a descent does not repay compiling its loop.
_TREES_WORTH_A_DESCENT, _TREES_WORTH_COMPILING = 15_000, 400_000
# A descent gets through about so many trees in the time that building one takes.
_DESCENT_GAIN = 200
# Larger sizes keep more cores busy, and spread the cost of each step over more trees.
_SPEED_MARGIN = 1.5
# Smaller sizes say little of how the work grows. Until a size takes this long, the best speed is assumed.
_TREES_THAT_SHOW_GROWTH, _SECONDS_THAT_SHOW_SPEED, _TREES_BUILT_A_SECOND = 2_000, 1.0, 3_000_000


Trees = Group | Spines


class Listed(NamedTuple):
    """Some listed programs of one size. Their `values` are those of `behaviours`."""

    behaviours: Behaviours
    trees: Trees

    @property
    def values(self) -> Ints:
        return self.trees.values

    def formula(self, place: int) -> Formula:
        group, row = self.trees.tree(place)
        formula: Formula = group.spell(row)
        return formula

    def formulas(self) -> Iterator[Formula]:
        return map(self.formula, range(len(self.values)))


class _Chunk(NamedTuple):
    trees: int  # an estimate of the work, in trees built
    run: Callable[[Behaviours], Iterable[Trees]]


class Enumeration:
    """Every program of the class behaves like a listed one that is no larger, or else fails a screen.

    A listed program is in the class, with one exception: it may count a formula twice in one sum, where the
    merged weight is past a limit on precision. `screens` are those that were used.
    """

    def __init__(
        self, program_class: ProgramClass, tokens: Tokens, budget: Budget, progress: Progress | None = None
    ) -> None:
        self.last_size = min(program_class.size or MAX_ENUMERATED_SIZE, MAX_ENUMERATED_SIZE)
        self.budget, self._progress = budget, progress
        self.screens: list[list[LabelledPrefixes]] = []
        # How many trees each size has. Where a descent left most of them out, this is an estimate.
        self.trees: Counter[int] = Counter()
        self._abandoned = Event()
        self._seconds_taken = 0.0
        self.behaviours = Behaviours(len(tokens), self._check)
        self._root = Forest(program_class, tokens, self.behaviours)

    def of_size(
        self,
        size: int,
        keep: Filter,
        words: Sequence[LabelledPrefixes] = (),
        *,
        least_height: int = 0,
        one_store: bool = False,
    ) -> Generator[Listed, None, None]:
        """The programs of this size at the places that `keep` returns. Take the sizes in order, from 1.

        Programs that get a label of `words` wrong may be left out; put the most telling words first. In `tl`
        and `plus`, so may those whose automata cannot make `least_height` moves on any word.
        `keep` runs on other threads. With `one_store` it does not, and all values are those of `behaviours`.
        """
        started, root = monotonic(), self._root
        root.room = size
        screen = self._screen(words) if words and self.descends(size) else None
        root.least_height = least_height if screen else 0
        jobs = self._jobs(screen)
        opening = list(islice(jobs, 2))
        one_store = one_store or len(opening) == 1
        # Half the memory may go to copies of the store, of which there are two more than threads.
        copy_bytes = (160 + 20 * len(root.tokens)) * max(_FEWEST_TREES_A_JOB, len(self.behaviours))
        threads = 1 if one_store else min(_cores(), max(1, (self.budget.memory << 19) // copy_bytes - 2))

        def work(chunks: list[_Chunk]) -> tuple[int, list[Listed]]:
            behaviours = self.behaviours if one_store else self.behaviours.fork()
            trees, batches = 0, []
            for group in (group for chunk in chunks for group in chunk.run(behaviours)):
                trees += len(group.values)
                if len(rows := keep(behaviours, group.values)):
                    batches.append(Listed(behaviours, group.take(rows)))
            return trees, batches

        with closing(self._in_parallel(work, chain(opening, jobs), threads)) as results:
            for done, (trees, batches) in enumerate(results, 1):
                self.trees[size] += trees
                yield from batches
                if self._progress:
                    self._progress(f"programs of size {size}", done, None)
        if screen:
            self.trees[size] = round(self.trees[size - 1] * self._growth(size - 1))
        self._seconds_taken = monotonic() - started

    def descends(self, size: int) -> bool:
        """Whether the next size, which this is, would be searched from the root down if there are words."""
        at_last = self.trees[size - 1] * self._growth(size - 1) ** (self.last_size - size + 1)
        return self.trees[size - 1] >= _TREES_WORTH_A_DESCENT and at_last >= _TREES_WORTH_COMPILING

    def value_of(self, listed: Listed, place: int) -> int:
        """A listed program's value in `behaviours`, and so in later sizes. Call it between two sizes."""
        return self._root.rebuilt(*listed.trees.tree(place))

    def seconds_to(self, size: int, goal: int, *, screened: bool = True) -> float:
        """After `size`: about how long the sizes up to `goal` will take. It errs towards too little."""
        trees = self.trees[size]
        if trees < _TREES_THAT_SHOW_GROWTH:
            return 0.0
        if goal > MAX_ENUMERATED_SIZE:
            return float("inf")
        to_come = sum(trees * self._growth(size) ** more for more in range(1, goal - size + 1))
        if trees >= _TREES_BUILT_A_SECOND and self._seconds_taken >= _SECONDS_THAT_SHOW_SPEED:
            return to_come * self._seconds_taken / trees / _SPEED_MARGIN
        return to_come / (_TREES_BUILT_A_SECOND * (_DESCENT_GAIN if screened else 1))

    def _growth(self, size: int) -> float:
        return float((self.trees[size] / max(1, self.trees[size - 2])) ** 0.5)

    def _check(self, *, allocating: int = 0) -> None:
        if self._abandoned.is_set():
            raise OutOfBudget("the enumeration was abandoned")
        self.budget.check(allocating=allocating)

    def _screen(self, words: Iterable[LabelledPrefixes]) -> Screen | None:
        """Also lists the trees that a descent reads, so that no thread has to."""
        # A screen knows only the values that exist when it is made, and this size brings new leaves.
        self._root.given(FORMULA, self._root.room)
        listed = {kind: self._root.groups(kind, size) for kind, size in listed_sizes(self._root.room).items()}
        values = np.concatenate([self.behaviours.tokens, *(group.values for group in listed[FORMULA])])
        screen = Screen.chosen(words, self.behaviours, values)
        self.screens += [screen.words] if screen else []
        return screen

    def _jobs(self, screen: Screen | None) -> Iterator[list[_Chunk]]:
        """The work of one size. Everything that it needs of the root forest is built before the first job."""
        root, size = self._root, self._root.room
        lines = list(root.lines())
        steps = [] if screen else list(root.steps(FORMULA, size))
        leaves = [root.given(FORMULA, part) for part in range(1, size + 1)][-1]
        quota = max(_FEWEST_TREES_A_JOB, len(self.behaviours) // 2)
        top = Descent(root, screen) if screen else None

        def filling(forest: Forest, behaviours: Behaviours) -> Iterator[Trees]:
            """The programs that fill the room of an inner forest, with or without further lines."""
            if screen:
                descent = Descent(forest, screen)
                yield from (descent.valued(spines, behaviours) for spines in descent.spines())
            else:
                for step in forest.steps(FORMULA, forest.room):
                    yield from forest.pieces(step, behaviours)
            for group in forest.lines():
                yield from sharing(forest, group, slice(None), behaviours)

        def sharing(outer: Forest, group: Group, rows: slice, behaviours: Behaviours) -> Iterator[Trees]:
            return filling(outer.sharing(group, rows, behaviours), behaviours)

        def valuing(descent: Descent, spines: Ints, behaviours: Behaviours) -> list[Trees]:
            return [descent.valued(spines, behaviours)]

        def stepping(step: Step, rows: slice, behaviours: Behaviours) -> Iterator[Group]:
            return root.pieces(step, behaviours, rows)

        def chunks() -> Iterator[_Chunk]:
            if top:
                yield from (
                    _Chunk(spines.shape[1] // 2, partial(valuing, top, spines)) for spines in top.spines()
                )
            else:
                yield _Chunk(0, lambda _: leaves)
            for step in steps:
                each = len(step.right.values if isinstance(step.right, Group) else step.right)
                for trees, rows in _shares(step.left, each, quota):
                    yield _Chunk(trees, partial(stepping, step, rows))
            for group in lines:
                each = 1 + self.trees[size - group.shape.size] // (2 * _DESCENT_GAIN if screen else 2)
                for trees, rows in _shares(group, each, quota):
                    yield _Chunk(trees, partial(sharing, root, group, rows))

        job: list[_Chunk] = []
        total = 0
        for chunk in chunks():
            if total >= quota // 2:
                yield job
                job, total = [], 0
            job.append(chunk)
            total += chunk.trees
        yield job

    def _in_parallel(
        self,
        work: Callable[[list[_Chunk]], tuple[int, list[Listed]]],
        jobs: Iterable[list[_Chunk]],
        threads: int,
    ) -> Generator[tuple[int, list[Listed]], None, None]:
        """The results in order. Few jobs are under way at a time, because each result holds its store."""
        if threads == 1:
            yield from map(work, jobs)
            return
        pending: deque[Future[tuple[int, list[Listed]]]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            try:
                for job in jobs:
                    pending.append(pool.submit(work, job))
                    if len(pending) > threads + 1:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            except BaseException:
                self._abandoned.set()
                raise


def _cores() -> int:
    return min(usable_cores(), _MOST_THREADS)


def _shares(group: Group, trees_a_row: int, quota: int) -> Iterator[tuple[int, slice]]:
    at_once = max(1, quota // trees_a_row)
    for start in range(0, len(group.values), at_once):
        yield trees_a_row * min(at_once, len(group.values) - start), slice(start, start + at_once)
