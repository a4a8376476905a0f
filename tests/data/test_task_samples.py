"""Sampling tasks, and languages whose words are too rare to hit and have too many states to count."""

import json
import random
from collections import Counter

import pytest

import crasp
from crasp.api.inputs import load_tasks
from crasp.data.sampling.tasks import TaskSampler

import naive
from random_programs import random_task
from support import cli

LETTERS = "abcdefghijklmnopqrstuvwxyz"
ALPHABET = "alphabet " + " ".join(f'"{token}"' for token in LETTERS + "=") + '\ninput = #"=" == 0\n'


def each(form, joiner):
    return joiner.join(form(x, LETTERS[:i], LETTERS[i + 1 :]) for i, x in enumerate(LETTERS))


def due(x):
    return f'#("{x}" && input) > #("{x}" && !input)'


def sorting(last_line):
    """The least token that is still due comes next. The domain does not ask that the answer be right."""
    distinct = each(lambda x, *_: f'#("{x}" && input) <= 1', " && ")
    outputs = each(
        lambda x, less, _: f'output "{x}" = {due(x)}' + "".join(f" && !({due(y)})" for y in less), "\n"
    )
    lines = f'more = {each(lambda x, *_: due(x), " || ")}\nasked = #"=" == 1 && {distinct}'
    return f"{ALPHABET}{lines}\n{outputs}\n{last_line}"


def test_majority_of_26_as_a_recogniser():
    def wins(x, less, more):
        return f'"{x}"' + "".join(f' && #("{x}" && input) > #("{y}" && input)' for y in less + more)

    program = f'{ALPHABET}#"=" == 1 && ago("=", 1) && ({each(wins, " || ")})'
    words = ["".join(row["word"]) for row in crasp.sample(program, lengths="100-109", kinds="accepted")]
    assert len(set(words)) == 1000 and set(Counter(map(len, words)).values()) == {100}
    leads = []
    for word in words:
        (first, most), (_, second) = Counter(word[:-2]).most_common(2)
        assert word[-2:] == f"={first}" and most > second
        leads.append(most - second)
    # As in uniform words, every letter wins, and mostly by little.
    assert {word[-1] for word in words} == set(LETTERS) and sorted(leads)[500] <= 3


@pytest.mark.parametrize(
    ("last_line", "unsaid"), [('domain asked\noutput "stop" = !more', 0), ("domain asked && more", 1)]
)
def test_a_users_sorting_task_gets_whole_answers(last_line, unsaid):
    rows = list(crasp.sample(sorting(last_line), lengths="30-40", count=300))
    assert len({frozenset(row["word"]) for row in rows}) > 280
    for row in rows:
        given, answer = "".join(row["word"]).split("=")
        assert list(answer) == sorted(set(given))[: len(given) - unsaid]
        assert row["outputs"] == [None] * len(given) + [(x,) for x in sorted(given)] + [("stop",)] * (
            1 - unsaid
        )


@pytest.mark.parametrize("seed", range(25))
def test_outputs_follow_the_definition(seed):
    program = random_task(random.Random(seed), outputs=11)
    sample = crasp.sample(program, lengths="1-6", count=30, labels="outputs")
    for row in sample:
        expected = naive.outputs(program, row["word"])
        assert row["outputs"] == [None if names is None else tuple(names) for names in expected]
        assert expected[-1] is not None
    short = naive.words(sample.labeller.tokens, 3)
    assert len(sample) or all(naive.outputs(program, word)[-1] is None for word in short)


def test_a_task_draws_in_its_own_way_and_its_bins_count_the_input():
    sample = crasp.sample("task:repeat_copy", lengths="3,20-24", count=50)
    assert Counter(len(row["word"]) // 2 for row in sample) == {3: 8, **dict.fromkeys(range(20, 25), 10)}
    assert sample.notes == ["accepted, length 3: only 8 of 50: no more were found"]
    assert sample.to_json()["program"] == "task:repeat_copy"
    # Uniform words would all have about 50 ones.
    ones = [row["word"].count("1") for row in crasp.sample("task:parity", lengths=100, count=200)]
    assert min(ones) < 10 and max(ones) > 90


def test_a_catalogue_language_with_few_words_is_proved_to_have_no_more():
    sample = crasp.sample("task:tomita_2", lengths="1-9", count=20)
    assert sample.notes == ["accepted, length 1-9: only 4 of 10: there are no more"]


def test_next_tokens_of_a_catalogue_language_are_proved_to_have_no_more_words():
    sample = crasp.sample("next:task:anbncn", lengths="1-7", count=20)
    assert sample.notes == ["accepted, length 1-7: only 2 of 20: there are no more"]


def test_words_for_a_model():
    for source, verdicts in ("example:dyck", {True: 10, False: 10}), ("next:example:dyck_4", {True: 20}):
        (task,), tokens = load_tasks(source)
        words = [
            [tokens[code] for code in word] for word in TaskSampler(task, tokens).words(range(10, 13), 20)
        ]
        assert Counter(bool(naive.accepts(crasp.load("example:dyck"), word)) for word in words) == verdicts


def test_the_command_writes_outputs_and_refuses_what_only_languages_have():
    result = cli("sample", "next:re:ab", "--alphabet", "a,b", "--lengths", 2)
    assert json.loads(result.stdout) == {
        "word": ["a", "b"],
        "outputs": [["b"], ["end"]],
        "kind": "accepted",
        "bin": "2",
    }
    result = cli("sample", "task:parity", "--kinds", "near")
    assert result.exit_code == 2 and "near is for a language" in result.stderr
