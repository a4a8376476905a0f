import json
import random
from collections import Counter

import crasp
from crasp.automata.mealy import OUTSIDE, Mealy, explore
from crasp.automata.task_tables import TableReader, _Labelling
from crasp.budget import Budget
from crasp.logic.measures import within
from crasp.machine.lowered_tasks import as_task
from crasp.machine.task import Task

import naive
from automata_support import random_automaton, random_regular_program
from random_programs import random_task
from support import cli


class TableTask(Task):
    """Hides the program that a table came from."""

    def __init__(self, table, names):
        self.table, self.names = table, names
        self.alphabet = self.mentioned = tuple("abc"[: table.width])

    def reader(self, tokens):
        return TableReader(self.table, len(self.names))

    def outputs(self, word):
        state, found = 0, []
        for token in word:
            state, mask = self.reader(None).step(state, "abc".index(token))
            found.append(self.holding(mask))
        return found


def check(task, answer):
    if answer.program is not None:
        assert within(answer.program.measures.fragment, answer.fragment)
        for word in [word for word in naive.words(task.alphabet, 5) if len(word) == 5][
            :: task.table.width**2 - 2
        ]:
            pairs = zip(naive.outputs(answer.program, word), task.outputs(word), strict=True)
            assert all(wanted in (found, None) for found, wanted in pairs)
    if (obstacle := answer.obstacle) is not None:
        words = [*obstacle.u, *obstacle.z], [*obstacle.u, *obstacle.x, *obstacle.z]
        holds = [obstacle.output in task.outputs(word)[-1] for word in words]
        assert holds == [obstacle.uz_accepted, not obstacle.uz_accepted]


def test_a_task_that_has_a_program_is_never_called_undefinable():
    rng, seen = random.Random(0), Counter()
    for _ in range(100):
        domain, x, y = (random_regular_program(rng).output for _ in range(3))
        nested = crasp.TaskProgram({"x": x, "y": y}, domain=rng.choice([True, domain, ~domain]))
        written = as_task(rng.choice([nested, nested, random_task(rng, "plus")]))
        try:
            task = TableTask(explore(_Labelling(written.reader(("a", "b"))), 2, Budget(), 40), written.names)
        except crasp.LimitError:
            continue
        answer = crasp.define(task, positions=True)
        seen[answer.fragment] += 1
        check(task, answer)
        if answer.fragment != "unknown" and answer.is_smallest:
            assert answer.fragment == "plus" or within(answer.fragment, written.program.measures.fragment)
    assert min(seen["plus"], seen["extended"]) > 10 and seen["unknown"] < 3 and not seen["none"], seen


def test_random_tables_with_domains_get_sound_evidence():
    rng, seen = random.Random(1), Counter()
    for _ in range(150):
        shape = random_automaton(rng, 6)
        labels = [
            tuple(
                OUTSIDE if shape.settled(state) is False else rng.choice([OUTSIDE, 0, 1, 1, 3]) for _ in row
            )
            for state, row in enumerate(shape.targets)
        ]
        task = TableTask(Mealy(shape.targets, labels).minimised(Budget()), ("x", "y"))
        answer = crasp.define(task, positions=rng.random() < 0.5)
        seen[answer.fragment] += 1
        assert answer.is_unfinished == (answer.fragment == "unknown")
        check(task, answer)
    assert min(seen[fragment] for fragment in ("plus", "extended", "none")) > 5 and seen["unknown"] < 8


def test_the_domain_itself_need_not_be_definable():
    assert crasp.define("re:¬(.*aa.*)", alphabet="ab").fragment == "none"
    answer = crasp.define("next:re:¬(.*aa.*)", alphabet="ab")
    assert (answer.fragment, answer.least_depth, answer.outputs) == ("plus", 0, ("a", "b", "end"))


def test_the_command_writes_a_task_that_diff_accepts(tmp_path):
    result = cli("define", "next:example:dyck_4", "--json", "-o", tmp_path / "t.cr")
    assert (json.loads(result.stdout)["fragment"], json.loads(result.stdout)["depth"]) == ("full", 1)
    assert cli("diff", tmp_path / "t.cr", "next:example:dyck_4").exit_code == 0
    assert json.loads(cli("define", "next:re:(aa)*", "--output", "a", "--json").stdout)["fragment"] == "plus"


def test_a_task_with_an_end_marker():
    answer = crasp.define("next:re:(ab)*", alphabet="ab", end_marker=True)
    assert answer.fragment == "full"
    assert [naive.outputs(answer.program, word)[-1] for word in ("aba$", "abab$")] == [["b"], ["a", "end"]]
