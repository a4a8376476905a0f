"""Proving ever longer ranges of lengths by boxes of counts, and then all that are left at once."""

from contextlib import suppress
from itertools import permutations
from math import inf

import numpy as np

from crasp.budget import OutOfBudget
from crasp.checking.counts.boxes import CountBoxes, lowest_points, narrowed
from crasp.checking.counts.cases import Cases, cases_of
from crasp.checking.counts.judging import BoxJudge
from crasp.checking.evidence import Evidence, Method, Proof, Question
from crasp.decide.questions import find_witness
from crasp.errors import LimitError, UnsupportedError
from crasp.logic.builder import all_of, count, token
from crasp.logic.program import Program
from crasp.logic.words import Word
from crasp.machine.lowered_tasks import ProgramTask
from crasp.machine.lowering import Lowering
from crasp.machine.task import Labels
from crasp.transformer.floating.weights import Floats

METHOD = "bounds over counts"

# Boxes that share the calls into NumPy.
_BATCH = 512
# Each range of lengths is so many times as long as the last, which costs only a few more boxes.
_GROWTH = 8
# An attempt on all greater lengths may take so many boxes, and as many again as the last range did.
_BOXES_FOR_THE_REST = 500
# So many failing counts may turn out to belong to no word, before the cases are given up as too coarse.
_MOST_WITHOUT_WORDS = 50


class GivenUp(Exception):
    """The task is not a function of the counts that is simple enough."""


def prove_counts(question: Question, evidence: Evidence) -> Method:
    with suppress(GivenUp):
        yield from CountProver(question, evidence).prove()


class CountProver:
    def __init__(self, question: Question, evidence: Evidence) -> None:
        self._question, self._evidence, self._n_tokens = question, evidence, len(question.tokens)
        self._boxes_judged, self._without_words, budget = 0, 0, question.budget
        try:
            self._program = question.task.as_program(question.tokens, budget.share(budget.seconds_left / 8))
        except (UnsupportedError, LimitError, OutOfBudget):
            raise GivenUp from None
        lowering = Lowering(question.tokens, budget)
        cases = cases_of(lowering.machine(*ProgramTask(self._program).lowered(lowering)), budget)
        if cases is None:
            raise GivenUp
        self._cases: Cases = cases
        self._judge = BoxJudge(question, cases)

    def prove(self) -> Method:
        question, evidence = self._question, self._evidence
        # Up to here the totals of conditions are exact, and a word is far longer than any model will read.
        longest = min(2**40, 2**50 // int(np.abs(self._cases.conditions[..., :-1]).sum(2).max(initial=1)))
        done = evidence.none_up_to
        while done < min(longest, evidence.last_open(question)):
            last = int(min(_GROWTH * max(done, 32), longest, evidence.last_open(question)))
            self._boxes_judged = 0
            yield from self.lengths(done + 1, last)
            done, most_boxes = last, inf if last == longest else _BOXES_FOR_THE_REST + self._boxes_judged
            is_open = question.longest is None and evidence.word is None and not evidence.too_close_at
            if is_open and (yield from self._all_longer_than(done, most_boxes)):
                evidence.exclude_all(METHOD)
                return

    def lengths(self, first: int, last: int, goal: float = 0.0) -> Proof:
        """Whether the margin is above `goal` at these lengths. The boxes with the shortest words go first."""
        evidence, (waiting, conditions) = self._evidence, self._boxes_between(first, last)
        while True:
            shortest = np.maximum(waiting.low[:, : self._n_tokens].sum(1), first)
            if not goal:
                evidence.right_up_to(int(shortest.min(initial=last + 1)) - 1, METHOD)
                last = int(min(last, evidence.last_open(self._question)))
                conditions[:, 1, self._n_tokens] = last
            order = np.argsort(shortest)[: np.count_nonzero(shortest <= last)]
            if not len(order):
                return True
            boxes = narrowed(waiting.rows(order[:_BATCH]), conditions, is_whole=True)
            points, boxes = boxes.rows(boxes.is_point), boxes.rows(~boxes.is_point)
            waiting = waiting.rows(order[_BATCH:])
            if not self._run(points, goal, are_all_left=True):
                return False
            if len(boxes.case):
                self._boxes_judged += len(boxes.case)
                is_right, _, slopes = self._judge.judge(boxes, conditions, goal)
                boxes = boxes.rows(~is_right)
                # With three tokens, trying these points first halves the time to a failure.
                points = lowest_points(boxes, slopes[~is_right], conditions)
                if not self._run(points, goal, are_all_left=False):
                    return False
                waiting = waiting.joined(self._halves(self._halves(boxes, conditions), conditions))
            yield

    def find_worst(self, length: int) -> None:
        """Shows `evidence` the margin at some points of this length, spread over each case."""
        boxes, conditions = self._boxes_between(length, length)
        while len(boxes.case) < _BATCH and not boxes.is_point.all():
            boxes = self._halves(boxes, conditions)
        for sign in 1, -1:
            points = lowest_points(boxes, np.full(boxes.low.shape, sign), conditions)
            if len(points.case):
                self._evidence.saw(length, self._margins(points)[0].min())

    def _boxes_between(self, first: int, last: int) -> tuple[CountBoxes, Floats]:
        """A box for each case, and each case's conditions, of which the first two are these lengths."""
        cases, ones = self._cases, [1.0] * self._n_tokens
        n_cases, n_forms = cases.ties.shape[:2]
        within = np.tile([[*ones, -first], [*np.negative(ones), last]], (n_cases, 1, 1))
        on_counts = np.pad(np.concatenate([within, cases.conditions], 1), ((0, 0), (0, 0), (0, n_forms)))
        conditions = np.concatenate([on_counts, cases.on_forms, cases.ties, -cases.ties], 1)
        reach = last * np.abs(cases.ties[..., : self._n_tokens]).sum(2)
        low = np.hstack([np.tile([*[0.0] * self._n_tokens, 1], (n_cases, 1)), -reach])
        high = np.hstack([np.tile([*[float(last)] * self._n_tokens, 1], (n_cases, 1)), reach])
        return narrowed(CountBoxes(np.arange(n_cases), low, high), conditions, is_whole=True), conditions

    def _halves(self, boxes: CountBoxes, conditions: Floats) -> CountBoxes:
        points, boxes = boxes.rows(boxes.is_point), boxes.rows(~boxes.is_point)
        if not len(boxes.case):
            return points
        halves = boxes.halved(self._judge.widest_axes(boxes), is_whole=True)
        return narrowed(halves, conditions, is_whole=True).joined(points)

    def _all_longer_than(self, length: int, most_boxes: float) -> Proof:
        """Scales each point so that its greatest count is 1. Then its unit is at most tokens / length."""
        n_cases, n_tokens = len(self._cases.last), self._n_tokens
        longer = np.tile([*[1.0] * n_tokens, -length - 1], (n_cases, 1, 1))
        conditions = np.concatenate([longer, self._cases.conditions], 1)
        low = np.tile(np.eye(n_tokens, n_tokens + 1), (n_cases, 1))
        high = np.tile([*[1.0] * n_tokens, min(1, n_tokens / length)], (len(low), 1))
        waiting = CountBoxes(np.repeat(np.arange(n_cases), n_tokens), low, high)
        logits = self._question.posed.model.library.width
        while len((waiting := narrowed(waiting, conditions, is_whole=False)).case):
            self._question.budget.check(allocating=waiting.low.nbytes * logits * 100)
            most_boxes -= len(waiting.case)
            if most_boxes < 0:
                return False
            is_right, is_wrong, _ = self._judge.judge(waiting, conditions)
            if is_wrong.any() or is_right.all():
                return bool(is_right.all())
            waiting = waiting.rows(~is_right)
            waiting = waiting.halved(self._judge.widest_axes(waiting), is_whole=False)
            yield
        return True

    def _margins(self, points: CountBoxes) -> tuple[Floats, Floats]:
        question, cases = self._question, self._cases
        x = question.first_layer(points.low[:, : self._n_tokens], cases.last[points.case])
        labels = Labels(np.ones(len(points.case), bool), cases.holds[points.case])
        return question.margins(question.architecture.logits(x), labels)

    def _run(self, points: CountBoxes, goal: float, *, are_all_left: bool) -> bool:
        """Runs the model on single points. Says whether to go on, which with a `goal` needs all above it."""
        question, evidence, counts = self._question, self._evidence, points.low[:, : self._n_tokens]
        if not len(counts):
            return True
        (margins, doubts), lengths = self._margins(points), counts.sum(1).astype(int)
        if goal:
            evidence.saw(int(lengths[0]), margins.min())
            return bool((margins - doubts > goal).all())
        # What is not all that is left of its box will be met again, and is only worth a word if it fails.
        unsure = np.flatnonzero(margins <= (doubts if are_all_left else -doubts))
        for row in unsure[np.argsort(lengths[unsure])]:
            if lengths[row] > evidence.last_open(question):
                break
            if margins[row] >= -doubts[row] and lengths[row] >= (evidence.too_close_at or inf):
                continue
            if word := self._word_with(counts[row], points.case[row]):
                evidence.judge(question, word, METHOD)
            elif not are_all_left:
                break
        return True

    def _word_with(self, counts: Floats, case: int) -> Word | None:
        """A word in the domain with these counts and the case's last token, or None if there is none."""
        question, last = self._question, self._question.tokens[self._cases.last[case]]
        totals = dict(zip(question.tokens, map(int, counts), strict=True))
        runs = [((each,), total - (each == last)) for each, total in totals.items()]
        for order in permutations(runs) if len(runs) <= 4 else (runs, runs[::-1]):
            word = Word.from_runs([*order, ((last,), 1)])
            if question.labels_on(word).domain[0]:
                return word
        wanted = all_of(count(token(str(each))) == total for each, total in totals.items())
        program = Program(self._program.domain & token(str(last)) & wanted)
        finding = find_witness(
            program, question.tokens, question.budget.share(question.budget.seconds_left / 8)
        )
        self._without_words += finding.word is None
        if self._without_words > _MOST_WITHOUT_WORDS or not (finding.word or finding.is_empty):
            raise GivenUp
        return finding.word
