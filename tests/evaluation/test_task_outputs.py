"""Every way of running a task gives the naive evaluator's outputs."""

import json
import random
from itertools import compress

import numpy as np
import pytest

import crasp
from crasp.api.inputs import load_tasks
from crasp.machine import bulk, evaluate
from crasp.machine.lowered_tasks import as_task, lower_task
from crasp.machine.narrowing import within
from crasp.machine.task import Task, TaskReader, matching_places

import naive
from random_programs import random_program, random_task, random_word
from support import cli

DYCK = """alphabet "a" "b"
d = #"a" - #"b"
domain historically(d >= 0)
output "end" = d == 0
output "b" = d > 0
output "a" = true
"""


class Opaque(Task, TaskReader):
    """A task that offers nothing but steps, and counts them."""

    def __init__(self, program):
        self.inner, self.steps = as_task(program), 0
        self.names, self.alphabet, self.mentioned = self.inner.names, program.alphabet, program.mentioned

    def reader(self, tokens):
        self.whole = self.inner.reader(tokens)
        self.start, self.width = self.whole.start, self.whole.width
        return self

    def step(self, state, code):
        self.steps += 1
        return self.whole.step(state, code)


def named(task, domain, holds):
    return [
        sorted(compress(task.names, row)) if inside else None
        for inside, row in zip(domain, holds, strict=True)
    ]


def stepped(task, tokens, word, reader=None):
    reader = reader or task.reader(tokens)
    state, found, was_dead = reader.start, [], False
    for token in word:
        was_dead |= reader.is_dead(state)
        state, mask = reader.step(state, tokens.index(token))
        assert mask is None or not was_dead
        found.append(task.holding(mask))
    return found


def test_readers_of_random_tasks():
    inside = outside = 0
    for seed in range(400):
        rng = random.Random(seed)
        program = random_task(rng)
        (task,), tokens = load_tasks(program)
        # One reader for all words, so that states that were wrongly merged show.
        reader, words = task.reader(tokens), [random_word(rng, tokens, 12) for _ in range(8)]
        domain, holds = reader.labels(np.array([[*map(tokens.index, word)] for word in words]))
        assert not holds[~domain].any()
        for row, word in enumerate(words):
            expected = naive.outputs(program, word)
            assert stepped(task, tokens, word, reader) == named(task, domain[row], holds[row]) == expected, (
                seed
            )
        inside, outside = inside + domain.sum(), outside + (~domain).sum()
    assert min(inside, outside) > 5000


@pytest.mark.parametrize("engine", ["steps", "columns", "native", "reader"])
def test_run_on_random_tasks(engine, monkeypatch):
    monkeypatch.setattr(evaluate, "_STEPPED_WORK", 10**9 if engine == "steps" else 0)
    monkeypatch.setattr(bulk, "_TOKENS_WORTH_COMPILING", 0 if engine == "native" else 10**9)
    monkeypatch.setattr(bulk, "_VERDICTS_AT_ONCE", 500)
    for seed in range(15 if engine == "native" else 60):
        rng = random.Random(f"{engine}{seed}")
        program = random_task(rng, closed=True)
        task = Opaque(program) if engine == "reader" else program
        words = [random_word(rng, "ab", length) for length in (1, 7, 64, 65, 70, 150)]
        expected = [naive.outputs(program, word) for word in words]
        assert crasp.run(task, words, positions=True) == expected, seed
        assert crasp.run(task, words) == [row[-1] for row in expected], seed
        assert crasp.run(task, "".join(words[-1]) + "b^0", positions=True) == expected[-1], seed
        power = naive.outputs(program, words[1] * 40 + words[-1])
        assert crasp.run(task, f"({''.join(words[1])})^40{''.join(words[-1])}") == power[-1], seed
        assert crasp.trace(task, words[1]).outputs == expected[1][-1], seed

        codes = np.array([[*map("ab".index, word), *[9] * (150 - len(word))] for word in words])
        lengths, task_ = list(map(len, words)), as_task(task)
        assert named(task_, *crasp.run(task, codes, lengths=lengths)) == [row[-1] for row in expected], seed
        domain, holds = crasp.run(task, codes, lengths=lengths, positions=True)
        assert named(task_, domain[1], holds[1]) == expected[1] + [None] * 143, seed
        assert named(task_, *crasp.run(task, codes[-1], positions=True)) == expected[-1], seed
        assert named(task_, *crasp.run(task, codes[-1:])) == expected[-1][-1:], seed


@pytest.mark.parametrize("opaque", [False, True])
def test_a_narrowed_task(opaque):
    for seed in range(60):
        rng = random.Random(seed)
        program, language = random_task(rng, closed=True), random_program(rng)
        task, word = (
            within(Opaque(program) if opaque else as_task(program), language),
            random_word(rng, "ab", 12),
        )
        pairs = zip(naive.outputs(program, word), naive.values(language, word), strict=True)
        expected = [names if inside else None for names, inside in pairs]
        assert stepped(task, ("a", "b"), word) == crasp.run(task, [word], positions=True)[0] == expected, seed
        domain, holds = task.reader(("a", "b")).labels(np.array([[*map("ab".index, word)]]))
        assert named(task, domain[0], holds[0]) == expected, seed
        assert crasp.run(task.domain(), [word]) == [expected[-1] is not None], seed


def test_a_bounded_task_has_few_states_and_one_dead_one():
    (task,), tokens = load_tasks(DYCK.replace("d >= 0", "0 <= d <= 4"))
    reader = task.reader(tokens)
    states = [reader.start]
    for state in states:
        states += {reader.step(state, code)[0] for code in (0, 1)} - set(states)
        assert len(states) <= 6
    assert sum(map(reader.is_dead, states)) == 1


def test_outputs_share_their_work():
    shared = crasp.all_of(crasp.count("a") - n * crasp.count("b") > n for n in range(1, 30))
    tasks = [crasp.TaskProgram({f"o{n}": shared & crasp.period(99, n) for n in range(k)}) for k in (1, 50)]
    one, many = (len(lower_task(as_task(task), ("a", "b")).gates) for task in tasks)
    assert many == one + 2 * 49
    for word in ("ab" * 10, "ab" * 100):
        opaque = Opaque(crasp.load(DYCK))
        crasp.run(opaque, word)
        assert opaque.steps <= len(word)


def test_long_powers():
    for task in (crasp.load(DYCK), Opaque(crasp.load(DYCK))):
        assert crasp.run(task, f"(a b)^{10**18}") == ["a", "end"]
    assert crasp.run(DYCK, f"a^{10**18} b^{10**18 + 1} a^5") is None


def test_outputs_are_matched_by_name():
    dyck, other, language = load_tasks(DYCK, 'output a = "a"; output end = "a"; output b = "b"', '"a"')[0]
    assert matching_places(dyck, other) == [1, 2, 0]
    with pytest.raises(crasp.InputError, match="different outputs"):
        matching_places(dyck, language)


def test_the_command(tmp_path):
    assert cli("run", DYCK, "ab", "a", "ba").stdout.splitlines() == [
        "{a, end}",
        "{a, b}",
        "outside the domain",
    ]
    assert cli("run", DYCK, "abb", "--positions").stdout == "{a, b} {a, end} -\n"
    assert cli("run", DYCK, "ab", "ba", "--output", "end").stdout == "accept\nreject\n"
    (tmp_path / "words.txt").write_text("ab\nb a\na^9\n")
    for extra in ([], ["--positions"], ["--trace"]):
        lines = cli("run", DYCK, "--file", tmp_path / "words.txt", "--json", *extra).stdout.splitlines()
        assert [json.loads(line)["outputs"] for line in lines] == [["a", "end"], None, ["a", "b"]]


def test_a_trace_ends_with_the_domain_and_the_outputs():
    assert crasp.trace(DYCK, "abb").lines == {
        "d": (1, 0, -1),
        "domain": (True, True, False),
        'output "end"': (False, True, False),
        'output "b"': (True, False, False),
        'output "a"': (True, True, False),
    }
    assert "<b>" not in crasp.trace('output "<b>" = true', "a").to_html()
