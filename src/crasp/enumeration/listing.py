"""Going through a whole class of programs in order of size, on all cores."""

from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from threading import Event
from time import monotonic
from typing import NamedTuple

from crasp.budget import Budget, OutOfBudget, Progress, usable_cores
from crasp.enumeration.behaviours import Behaviours
from crasp.enumeration.classes import ProgramClass
from crasp.enumeration.groups import Group, Step, TreeKind
from crasp.enumeration.kernel import Ints
from crasp.enumeration.trees import Forest
from crasp.logic.alphabet import Tokens
from crasp.logic.formula import Formula
from crasp.logic.measures import within

# Thresholds and depths are packed into fixed fields. No machine gets near this size over two tokens.
MAX_ENUMERATED_SIZE = 30

Filter = Callable[[Behaviours, Ints], Ints]

# A job copies the store, so it must do work in proportion.
_FEWEST_TREES_A_JOB = 200_000
# Past this many, threads mostly wait for the interpreter.
_MOST_THREADS = 16
# Smaller sizes say little of how the work grows, or of how fast it goes; that is then assumed.
_TREES_THAT_SHOW_GROWTH = 2_000
_TREES_THAT_SHOW_SPEED = 3_000_000
_TREES_A_SECOND = 1_500_000


class Listed(NamedTuple):
    """Some listed programs of one size: `rows` of `group`. Their `values` are those of `behaviours`."""

    behaviours: Behaviours
    group: Group
    rows: Ints

    @property
    def values(self) -> Ints:
        return self.group.values[self.rows]

    def formula(self, place: int) -> Formula:
        formula: Formula = self.group.spell(self.rows[place])
        return formula


class _Chunk(NamedTuple):
    trees: int  # an estimate
    run: Callable[[Behaviours], Iterable[Group]]


class Enumeration:
    """Every program of the class behaves like a listed one that is no larger.

    A listed program is in the class, with one exception: it may count a formula twice in one sum, where the
    merged weight is past a limit on precision.
    """

    def __init__(
        self, program_class: ProgramClass, tokens: Tokens, budget: Budget, progress: Progress | None = None
    ) -> None:
        self.last_size = min(program_class.size or MAX_ENUMERATED_SIZE, MAX_ENUMERATED_SIZE)
        self.trees_built: Counter[int] = Counter()
        self.budget, self._progress = budget, progress
        self._abandoned = Event()
        self._seconds_taken = 0.0
        self.behaviours = Behaviours(len(tokens), self._check)
        self._root = Forest(program_class, tokens, self.behaviours)

    def of_size(self, size: int, keep: Filter, *, one_store: bool = False) -> Generator[Listed, None, None]:
        """The programs of this size at the places that `keep` returns. Take the sizes in order, from 1.

        `keep` runs on other threads. With `one_store` it does not, and all values are those of `behaviours`.
        """
        started = monotonic()
        self._root.room = size
        jobs = self._jobs(size)
        # Half the memory may go to copies of the store, of which there are two more than threads.
        copy_bytes = (160 + 20 * len(self._root.tokens)) * max(_FEWEST_TREES_A_JOB, len(self.behaviours))
        affordable = max(1, (self.budget.memory << 19) // copy_bytes - 2)
        threads = 1 if one_store else min(len(jobs), _cores(), affordable)

        def work(chunks: list[_Chunk]) -> tuple[int, list[Listed]]:
            behaviours = self.behaviours if one_store or len(jobs) == 1 else self.behaviours.fork()
            trees, batches = 0, []
            for chunk in chunks:
                for group in chunk.run(behaviours):
                    trees += len(group.values)
                    if len(rows := keep(behaviours, group.values)):
                        batches.append(Listed(behaviours, group, rows))
            return trees, batches

        with closing(self._in_parallel(work, jobs, threads)) as results:
            for done, (trees, batches) in enumerate(results, 1):
                self.trees_built[size] += trees
                yield from batches
                if self._progress:
                    self._progress(f"programs of size {size}", done, len(jobs))
        self._seconds_taken = monotonic() - started

    def can_reach(self, size: int, goal: int) -> bool:
        """After `size`: whether the sizes up to `goal` may fit in the budget. It errs towards yes."""
        trees, program_class = self.trees_built[size], self._root.program_class
        if trees < _TREES_THAT_SHOW_GROWTH:
            return True
        if goal > MAX_ENUMERATED_SIZE:
            return False
        growth = (trees / max(1, self.trees_built[size - 2])) ** 0.5
        to_come: float = sum(trees * growth**more for more in range(1, goal - size + 1))
        speed = _cores() * (
            _TREES_A_SECOND if within(program_class.fragment, "plus") else _TREES_A_SECOND / 3
        )
        if trees >= _TREES_THAT_SHOW_SPEED:
            speed = 1.5 * trees / self._seconds_taken
        return to_come < speed * self.budget.seconds_left

    def _check(self, *, allocating: int = 0) -> None:
        if self._abandoned.is_set():
            raise OutOfBudget("the enumeration was abandoned")
        self.budget.check(allocating=allocating)

    def _jobs(self, size: int) -> list[list[_Chunk]]:
        """The work of one size. Listing it builds the smaller trees, which the jobs then only read."""
        root = self._root
        steps, lines = list(root.steps(TreeKind.FORMULA, size)), list(root.lines())
        quota = max(_FEWEST_TREES_A_JOB, len(self.behaviours))
        leaves = root.given(TreeKind.FORMULA, size)
        chunks = [_Chunk(0, lambda _: leaves)]
        for step in steps:
            each = len(step.right.values if isinstance(step.right, Group) else step.right)
            for trees, rows in _shares(step.left, each, quota):
                chunks.append(_Chunk(trees, partial(_take_step, root, step, rows)))
        for group in lines:
            each = 1 + self.trees_built[size - group.shape.size] // 2
            for trees, rows in _shares(group, each, quota):
                chunks.append(_Chunk(trees, partial(_share_line, root, group, rows)))
        jobs: list[list[_Chunk]] = [[]]
        for chunk in chunks:
            if sum(earlier.trees for earlier in jobs[-1]) >= quota // 2:
                jobs.append([])
            jobs[-1].append(chunk)
        return jobs

    def _in_parallel(
        self, work: Callable[[list[_Chunk]], tuple[int, list[Listed]]], jobs: list[list[_Chunk]], threads: int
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


def _take_step(forest: Forest, step: Step, rows: slice, behaviours: Behaviours) -> Iterator[Group]:
    return forest.pieces(step, behaviours, rows)


def _share_line(outer: Forest, lines: Group, rows: slice, behaviours: Behaviours) -> Iterator[Group]:
    """The programs that fill the room and share one of these lines, and perhaps later ones."""
    forest = outer.sharing(lines, rows, behaviours)
    for step in forest.steps(TreeKind.FORMULA, forest.room):
        yield from forest.pieces(step, behaviours)
    for group in forest.lines():
        yield from _share_line(forest, group, slice(None), behaviours)
