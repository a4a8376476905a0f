"""`witness`, `diff` and `convert` on inputs with named outputs and a domain."""

import json
import random

import pytest

import crasp
from crasp.logic.alphabet import joint_tokens
from crasp.machine.task import Task, TaskReader

import naive
from random_programs import random_task, random_word, small_task_change
from support import cli

NEXT = 'alphabet "a" "b"\nd = #"a" - #"b"\ndomain historically(0 <= d <= {0})\n'
NEXT += 'output "a" = d < {0}\noutput "b" = d > 0\noutput "end" = d == 0'


def shortest(is_witness, tokens, longest=4):
    return min((len(word) for word in naive.words(tokens, longest) if is_witness(word)), default=None)


def assert_matches(answer, is_witness, tokens):
    expected = shortest(is_witness, tokens)
    if answer.witness is None:
        assert expected is None or answer.verdict == "unknown"
    elif answer.witness.length < 500:
        assert is_witness(list(answer.witness))
        assert not answer.shortest or answer.witness.length == (expected or max(5, answer.witness.length))


@pytest.mark.parametrize("mode", ["diff", "subset", "within", "witness"])
def test_random_tasks_agree_with_the_naive_evaluator(mode):
    verdicts = []
    for seed in range(60):
        rng = random.Random(f"{mode}{seed}")
        left = random_task(rng, rng.choice(["plus", "full", "extended"]))
        changed = small_task_change(rng, left)
        domain = changed.domain if seed % 3 else changed.domain | rng.choice([*changed.outputs.values()])
        right = crasp.TaskProgram(
            dict(reversed(changed.outputs.items())), domain=domain, alphabet=left.alphabet
        )
        among = crasp.count(True) >= 3 if mode == "within" else None

        def is_witness(word, left=left, right=right):
            first, second = (naive.outputs(task, word)[-1] for task in (left, right))
            if mode == "witness" or None in (first, second):
                return mode == "witness" and bool(first)
            return (
                not set(first) <= set(second)
                if mode == "subset"
                else first != second and (mode == "diff" or len(word) >= 3)
            )

        if mode == "witness":
            answer = crasp.witness(left, timeout=3)
        else:
            answer = crasp.diff(left, right, subset=mode == "subset", within=among, timeout=3)
        assert_matches(
            answer, is_witness, joint_tokens(left) if mode == "witness" else joint_tokens(left, right)
        )
        if answer.witness and answer.witness.length < 500 and mode != "witness":
            assert [answer.left, answer.right] == [
                naive.outputs(x, list(answer.witness))[-1] for x in (left, right)
            ]
        verdicts.append(
            "word" if answer.shortest else "open" if answer.verdict == "unknown" else answer.witness or "none"
        )
    assert verdicts.count("word") >= 8 and verdicts.count("none") >= 3 and verdicts.count("open") <= 3


def test_the_answer_gives_each_side():
    result = cli("diff", NEXT.format(2), NEXT.format(3), "--json")
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["left"], answer["right"]) == (1, ["b"], ["a", "b"])
    assert (answer["witness"]["length"], answer["accepted_by"]) == (2, None)
    assert "The first gives {b}, the second {a, b}." in cli("diff", NEXT.format(2), NEXT.format(3)).stdout
    assert cli("diff", NEXT.format(2), NEXT.format(3), "--subset").stdout.startswith("included")
    for output, status in [("a", 1), ("end", 0), ("domain", 1)]:
        assert cli("diff", NEXT.format(2), NEXT.format(3), "--output", output).exit_code == status
    assert crasp.witness(NEXT.format(2)).outputs == ["a", "b"]


def test_a_huge_witness_is_explained_too():
    answer = crasp.diff(NEXT.format(10**12), NEXT.format(10**13))
    assert (answer.witness.length, answer.shortest, answer.left) == (10**12, True, ["b"])


def test_an_equivalence_on_no_word_says_so():
    answer = crasp.diff('domain "a"; output "x" = true', 'domain !"a"; output "x" = false')
    assert answer.verdict == "equivalent" and "no word is in both domains" in str(answer)
    assert crasp.diff(NEXT.format(2), NEXT.format(2)).reason is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["diff", NEXT.format(2), "example:dyck"], "different outputs"),
        (["diff", "example:dyck", "example:dyck", "--within", NEXT.format(2)], "pick an output"),
        (["diff", "example:dyck", "example:dyck", "--max-length", 5], "--within"),
        (["convert", NEXT.format(2), "--to", "smt2"], "--output"),
    ],
)
def test_what_does_not_fit_is_named(arguments, cause):
    result = cli(*arguments)
    assert result.exit_code == 2 and cause in result.stderr


class Copying(Task, TaskReader):
    """After a separator the input comes again. A `slip` reads that many tokens of it, and then says `a`."""

    names, alphabet, mentioned, can_draw = tuple("abcdef"), (*"abcdef", "|"), (), True
    start, width = (), 6

    def __init__(self, slip=None):
        self.slip = slip

    def reader(self, tokens):
        return self

    def step(self, state, code):
        word = (*state, code)
        given, answer = (word[: word.index(6)], word[word.index(6) + 1 :]) if 6 in word else ((), ())
        if len(answer) >= len(given) or given[: len(answer)] != answer:
            return word, None
        return word, 1 if len(answer) == self.slip else 1 << given[len(answer)]

    def draw(self, length, rng):
        given = rng.choices(self.names, k=length)
        return [*given, "|", *given]


def test_tasks_without_a_program_go_by_their_readers():
    answer = crasp.diff(Copying(), Copying(slip=1))
    assert (answer.witness.length, answer.shortest, answer.right) == (4, True, ["a"])
    answer = crasp.diff(Copying(), Copying(slip=12), timeout=4)
    assert (answer.witness.length, answer.shortest, answer.method) == (26, False, "draws")


@pytest.mark.parametrize("form", ["cr", "core", "decomposed", "tl"])
def test_a_converted_task_has_the_same_outputs(form):
    rng = random.Random(form)
    for _ in range(25):
        task = random_task(rng, "plus")
        result = crasp.parse(crasp.convert(task, form).text)
        for word in (random_word(rng, joint_tokens(task), 12) for _ in range(4)):
            assert naive.outputs(result, word) == naive.outputs(task, word)


def test_a_task_of_depth_2_checks_its_guesses_in_the_domain():
    task = 'domain !"c"; output "x" = #previously("b" && previously("a")) >= 2; output "y" = false'
    result = crasp.convert(task, "depth2")
    answer = crasp.witness(result.program)
    assert result.program.measures.depth == 2 and answer.outputs == ["x"]
    assert crasp.run(task, result.project(answer.witness)) == ["x"] and answer.witness.length == 4


def test_latex_names_the_domain_and_the_outputs():
    assert crasp.convert('domain "a"; output "x_1" = !"b"', "latex").text.splitlines()[1:3] == [
        r"\textit{domain} &:= \texttt{a} \\",
        r'\varphi_{\texttt{"x\_1"}} &:= \lnot \texttt{b}',
    ]
