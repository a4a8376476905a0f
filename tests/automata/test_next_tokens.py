import random
import re

import numpy as np
import pytest

import crasp
from crasp.automata.task_tables import task_table
from crasp.budget import Budget
from crasp.machine.lowered_tasks import as_task
from crasp.machine.task import TaskReader
from crasp.tasks.next_tokens import NextTokens

import naive


def outputs(task, word, tokens):
    reader = task.reader(tokens)
    state = reader.start
    for token in word:
        state, mask = reader.step(state, tokens.index(token))
    return task.holding(mask)


def test_next_tokens_are_those_that_start_an_accepted_ending():
    rng = random.Random(0)
    for _ in range(60):
        x, y, z = (rng.choice(["a", "b", "ab", "ba", "aa", "[ab]", "a?", "b+"]) for _ in range(3))
        pattern = rng.choice([f"({x}|{y})*{z}", f"{x}({y})*|{z}", f"({x}{y})*", x + y])
        accepted = {w for w in map("".join, naive.words("ab", 9)) if re.fullmatch(pattern, w)}
        prefixes = {word[:length] for word in accepted for length in range(10)}
        task = NextTokens(crasp.load(f"re:{pattern}"), "ab")
        assert task.names == ("a", "b", "end")
        for word in map("".join, naive.words("ab", 4)):
            expected = [token for token in "ab" if word + token in prefixes] + ["end"] * (word in accepted)
            assert outputs(task, word, ("a", "b")) == (expected or None), (pattern, word)
            assert crasp.run(task.output("a"), word) == ("a" in expected)
            assert crasp.run(task.domain(), word) == bool(expected)


def test_names_of_the_outputs():
    def names(pattern):
        return NextTokens(crasp.load(pattern)).names

    assert names("re:(ab)*") == ("a", "b", "end")
    assert names("re:.*a") == ("a", "<other>", "end")
    assert names('re:"go"*"end"') == ("end", "go", "<end>")
    assert NextTokens(crasp.load("re:.*a")).over(("b", "a")).names == ("b", "a", "end")


def test_a_token_that_only_one_input_mentions_has_an_output_in_both():
    answer = crasp.diff("next:re:a*", "next:re:a*b?").to_json()
    assert (answer["left"], answer["right"]) == (["a", "end"], ["a", "b", "end"])
    assert crasp.diff("next:re:.*a", "next:re:.*a|b.*a").verdict == "equivalent"


def test_a_batch_is_labelled_as_each_step_is():
    reader = NextTokens(crasp.load("example:dyck_4")).reader(("a", "b"))
    codes = np.random.default_rng(0).integers(0, 2, (50, 9), dtype=np.uint8)
    assert all(map(np.array_equal, reader.labels(codes), TaskReader.labels(reader, codes)))


def test_a_written_task_has_the_same_table():
    text = 'd = #"a" - #"b"; domain historically(0 <= d <= 4)'
    text += '; output "a" = d < 4; output "b" = d > 0; output "end" = d == 0'
    tasks = as_task(crasp.parse(text)), NextTokens(crasp.load("example:dyck_4"))
    assert len({str(task_table(task, ("a", "b"), Budget())) for task in tasks}) == 1


def test_a_language_that_is_not_regular():
    with pytest.raises(crasp.LimitError, match="needs a regular language"):
        NextTokens(crasp.load("example:dyck"))
