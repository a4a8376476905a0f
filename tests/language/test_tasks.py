"""Named outputs and a domain: as text, from the builder, and through `load`."""

import json
import pickle
import random

import pytest

import crasp
from crasp import TaskProgram, count, historically, token
from crasp.api.inputs import load_all

from random_programs import random_task
from support import cli

TEXT = """alphabet "a" "b"
d = #"a" - #"b"
domain historically(d >= 0)
output "a" = true
output "b" = d > 0
output "end" = d == 0
"""
a, b, d = token("a"), token("b"), count("a") - count("b")
DYCK = TaskProgram(
    {"a": True, "b": d > 0, "end": d == 0}, domain=historically(d >= 0), alphabet="ab", lines={"d": d}
)


def test_text_and_builder_agree():
    assert crasp.load(TEXT) == DYCK
    assert str(DYCK) == TEXT
    assert DYCK not in (TaskProgram(DYCK.outputs, alphabet="ab"), DYCK.pick("end"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("output end = 'a'; output 0 = \"b\"", TaskProgram({"end": a, "0": b})),
        ('output "x" = "a" &&\n "b"\ndomain ("a")\n || "b"', TaskProgram({"x": a & b}, domain=a | b)),
        ('domain !"a"\nx = "b"', TaskProgram({"accept": b}, domain=~a)),
        ('"b"\ndomain -#"a" < 0', TaskProgram({"accept": b}, domain=-count(a) < 0)),
        (
            'domain = "a"\noutput = "b"\ndomain domain\noutput output = output',
            TaskProgram({"output": b}, domain=a),
        ),
        ('output = "a"', crasp.Program(a)),
        ('domain = "a"\noutput = domain && "b"\noutput', crasp.Program(a & b)),
        ('domain = #"a"\ndomain - 1 > 0', crasp.Program(count(a) - 1 > 0)),
    ],
)
def test_what_the_keywords_mean(text, expected):
    assert crasp.parse(text) == expected == crasp.parse(str(crasp.parse(text)))


@pytest.mark.parametrize(
    ("text", "place", "advice"),
    [
        ('output "a" = true\noutput a = false', (2, 1), 'the output "a" is defined twice'),
        ('domain "a"\ndomain "b"\ntrue', (2, 1), "the domain is defined twice"),
        ('output "a" = #"a"', (1, 14), "is a number"),
        ('output "a"', (1, 8), 'write output "name" = φ'),
        ('output "a" == true', (1, 12), 'write output "name" = φ'),
        ('domain: "a"', (1, 7), "write domain φ"),
        ('domain "a"', (1, 1), "no formula"),
        ('output "a" = true\n"b"', (2, 1), "would be ignored"),
        ('domain = "a"\noutput "a" = true', (1, 1), "without the ="),
        ('output "x" = ("a"\noutput "y" = "b"', (1, 14), "never closed"),
        ('output end = "a"\noutput more = !end', (2, 16), "an output is not a name"),
    ],
)
def test_mistakes(text, place, advice):
    with pytest.raises(crasp.ParseError) as caught:
        crasp.parse(text)
    assert (caught.value.line, caught.value.column) == place
    assert advice in str(caught.value)


def test_random_tasks_print_and_pickle():
    for seed in range(300):
        task = random_task(random.Random(seed))
        assert crasp.parse(str(task)) == task == pickle.loads(pickle.dumps(task)), seed


def test_long_outputs_are_printed_once():
    shared = crasp.all_of(count(f"t{n}") > n for n in range(10))
    task = TaskProgram({f"o{n}": shared for n in range(50)}, domain=shared)
    assert str(task).count('"t7"') == 1
    assert crasp.parse(str(task)) == task


@pytest.mark.parametrize("source", [TEXT, DYCK])
def test_picking(source):
    assert crasp.load(source, output="end") == crasp.load("example:dyck")
    assert crasp.load(source, output="domain").output is DYCK.domain
    with pytest.raises(crasp.InputError, match=r'named c.*"a" "b" "end"'):
        crasp.load(source, output="c")


def test_a_line_of_a_task_ignores_its_domain():
    assert crasp.load('x = "b"\n' + TEXT, output="x").output is b


def test_output_spares_a_language_beside_a_task_but_not_beside_a_program():
    left, right = load_all([TEXT, "example:dyck"], output="end")
    assert left == right
    with pytest.raises(crasp.InputError, match="no line named end"):
        load_all(['end = "a"', "example:dyck"], output="end")


def test_whole_tasks_leave_the_picking_to_the_caller():
    task, line = load_all([TEXT, 'end = "a"\ntrue'], output="end", whole_tasks=True)
    assert (task, line.output) == (DYCK, a)


def test_an_output_that_no_input_has_is_refused():
    for sources in (["task:tomita_1"], ["task:tomita_1", "example:dyck"], ["re:a", "next:re:a"]):
        with pytest.raises(crasp.InputError, match=r"--output|no output named"):
            load_all(sources, output="none")


@pytest.mark.parametrize("inner", ["", "next:re:a", TEXT])
def test_next_needs_a_language(inner):
    with pytest.raises(crasp.InputError, match="goes before a regular language"):
        crasp.load(f"next:{inner}")


@pytest.mark.parametrize("command", [["compile", "-o", "unwritten.safetensors"], ["bound"]])
def test_commands_for_languages_ask_for_an_output(command):
    result = cli(*command, TEXT)
    assert result.exit_code == 2
    assert 'the outputs "a" "b" "end": pick an output, as in --output end' in result.stderr


def test_info_pays_once_for_what_outputs_share():
    facts = json.loads(cli("info", TEXT, "--json").stdout)
    assert (facts["outputs"], facts["depth"], facts["size"]) == (["a", "b", "end"], 2, 23)
    shared = count(a) >= 5
    assert crasp.info(TaskProgram({"x": shared, "y": ~shared})).size == crasp.info(shared).size + 3
    assert "outputs" not in crasp.info("example:dyck").to_json()


def test_a_task_shows_its_tokens_and_outputs():
    assert (
        repr(crasp.load("task:parity")) == '<Task over "0" "1" "sep" "e" "o" with the outputs "e" "o" "end">'
    )
