"""Checks every engine on one random pair. benchmarks/soundness.py runs this on many more."""

import pickle
import random
from math import log
from string import ascii_letters

import crasp
from crasp.budget import Budget
from crasp.decide.portfolio import METHODS
from crasp.decide.questions import find_difference
from crasp.decide.symbolic.worker import reports
from crasp.logic.alphabet import joint_tokens
from crasp.logic.formula import Op, rewritten

import naive
from random_programs import random_program, random_task, random_word, small_change, small_task_change


def random_pair(
    seed, *, fragments=("tl", "plus", "plus", "full", "full", "extended", "extended"), constants=(3, 5, 9)
):
    """Two programs; for odd seeds the second is a small change of the first."""
    rng = random.Random(seed)
    fragment = rng.choice(fragments)
    shape = {
        "lines": rng.choice([3, 4, 6]),
        "constants": rng.choice(constants),
        "letters": rng.choice(["ab", "ab", "abc"]),
    }
    left = random_program(rng, fragment, **shape)
    if seed % 2:
        return left, small_change(rng, left)
    return left, random_program(rng, fragment, **shape, closed=left.alphabet is not None)


def wide_pair(seed):
    """Where two tasks with up to 52 tokens and delays of up to 60 differ, as a program; and `false`."""
    rng = random.Random(seed)
    letters, stretch = ascii_letters[: rng.choice([2, 2, 3, 3, 6, 6, 18, 52])], rng.choice([1, 2, 5, 20])
    left = random_task(rng, rng.choice(["full", "extended", "extended"]), letters=letters, lines=3)
    right = small_task_change(rng, left)
    differ = crasp.any_of(~crasp.iff(left.outputs[name], right.outputs[name]) for name in left.outputs)

    def stretched(node):
        return crasp.ago(node.args[0], node.value * stretch) if node.op is Op.AGO else node

    late = crasp.count(rng.choice([True, *letters])) >= rng.randrange(6)
    question = rewritten(left.domain & differ & late, stretched)
    return crasp.Program(question, alphabet=left.alphabet), crasp.Program(False)


def nested_program(rng):
    """A `plus` program with many comparisons under counts, and often a period among them."""
    program = random_program(rng, "plus", letters="abc", lines=12, constants=8)
    stands_for = rng.choice([crasp.token("c"), crasp.period(2, 0), crasp.period(3, 2)])
    lines = [line.node for line in program.lines][-3:]
    whole = crasp.any_of([program.output & lines[0], ~program.output & lines[-1]])
    output = rewritten(whole, lambda node: stands_for if node is crasp.token("c") else node)
    return crasp.Program(output, alphabet="abc")


def nested_pair(seed):
    rng = random.Random(seed)
    left = nested_program(rng)
    return left, small_change(rng, left)


class InProcess:
    """Stands in for the process of the engine `sets`, which takes longer to start than a small pair does."""

    def __init__(self, *_):
        self._reports = None

    def exchange(self, text, budget):
        if self._reports is None:
            machine, one_way, _, _ = pickle.loads(bytes.fromhex(text))
            self._reports = reports(machine, one_way, 1 << 16)
        return next(self._reports, "stop")
        yield

    def kill(self):
        self._reports = None


def crosscheck(left, right, *, timeout, alone_timeout, alone=METHODS, most_words=100):
    """The portfolio's finding, given a `timeout`, and each engine's, all checked by the naive evaluator.

    It tries all words of the longest length that has at most `most_words`, and their prefixes.
    """
    tokens = joint_tokens(left, right)
    findings = [find_difference(left, right, tokens, Budget(timeout))] if timeout else []
    findings += [
        find_difference(left, right, tokens, Budget(alone_timeout), methods=[name]) for name in alone
    ]
    differ = ~crasp.iff(left.output, right.output)
    excluded = max(10**100 if finding.is_empty else finding.none_up_to for finding in findings)
    for finding in findings:
        if finding.word is not None:
            assert finding.word.length > excluded, (left, right, findings)
            assert finding.word.length > 5000 or naive.accepts(differ, finding.word), (left, right, finding)
    if length := min(excluded, max(1, int(log(most_words, max(2, len(tokens)))))):
        assert naive.shortest_length(differ, tokens, length) is None, (left, right, findings)
    rng = random.Random(0)
    for _ in range(4 if excluded > length else 0):
        assert not any(naive.values(differ, random_word(rng, tokens, min(excluded, 40)))), (left, right)
    return findings
