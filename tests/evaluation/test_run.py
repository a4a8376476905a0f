"""`crasp.run` and the command."""

import json
import subprocess
import sys

import numpy as np
import pytest

import crasp

import naive
from support import EXAMPLES, REAL, cli, needs_real, process
from transformer_support import balanced, random_model, verdicts

DYCK = "example:dyck"


def test_each_kind_of_word():
    assert crasp.run(DYCK, "aabb") is True
    assert crasp.run(DYCK, crasp.Word.of("aab")) is False
    assert crasp.run(DYCK, ["ab", "a b b", "a^9 b^9"]) == [True, False, True]
    assert crasp.run(DYCK, [["a", "b"], ("b",)]) == [True, False]
    assert crasp.run(DYCK, iter(["ab", ["b"], crasp.Word.of("ab")])) == [True, False, True]
    assert crasp.run(DYCK, np.array(["ab", "ba"])) == [True, False]
    assert crasp.run(DYCK, np.array([["a", "b"]])) == [True]
    assert crasp.run(DYCK, []) == []


def test_every_position():
    assert crasp.run(DYCK, "(a b)^2", positions=True) == [False, True, False, True]
    assert crasp.run(DYCK, ["ab", "b"], positions=True) == [[False, True], [False]]
    with pytest.raises(crasp.LimitError, match="every position"):
        crasp.run(DYCK, f"a^{10**18}", positions=True)


def test_arrays():
    codes = np.array([[0, 1, 0, 1], [0, 1, 1, 0]])
    assert crasp.run(DYCK, codes).tolist() == [True, False]
    assert crasp.run(DYCK, codes, alphabet="ba").tolist() == [False, False]
    assert crasp.run(DYCK, codes[0]) is True
    assert crasp.run(DYCK, codes[1], positions=True).tolist() == [False, True, False, False]
    assert crasp.run(DYCK, codes[:0]).shape == (0,)


def test_padded_arrays():
    codes = np.array([[0, 1, -100, -100], [0, 1, 0, -100]])
    assert crasp.run(DYCK, codes, lengths=[2, 3]).tolist() == [True, False]
    assert crasp.run(DYCK, codes, lengths=[2, 1], positions=True).tolist() == [[0, 1, 0, 0], [0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        (["ab", "", "ab"], {}, "<word>:2:1: this word is empty"),
        (["a\nb", ""], {}, "<word>:2:1: this word is empty"),
        ([[]], {}, "at least one token"),
        (crasp.Word(()), {}, "at least one token"),
        ([["a", "c"]], {}, '"c" is outside'),
        ([[0, 1]], {}, "NumPy array"),
        (7, {}, "NumPy array"),
        (np.zeros((2, 2)), {}, "float64"),
        (np.zeros((2, 0), int), {}, "at least one token"),
        (np.zeros((2, 2), int), {"lengths": [1, 3]}, "from 1 to 2"),
        (["ab"], {"lengths": [1]}, "only to an array"),
    ],
)
def test_bad_words(words, options, message):
    with pytest.raises(crasp.InputError, match=message):
        crasp.run(DYCK, words, **options)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples_on_all_short_words(path):
    program = crasp.load(path)
    words = list(naive.words(program.alphabet, 5))
    assert crasp.run(program, [" ".join(word) for word in words]) == [
        naive.accepts(program, w) for w in words
    ]


def test_a_regex_in_bulk_and_step_by_step():
    words = ["".join(word) for word in naive.words("ab", 6)]
    expected = [word == "ab" * (len(word) // 2) for word in words]
    assert crasp.run("re:(ab)+", words) == expected
    assert crasp.run("re:(ab)+", words[:6]) == expected[:6]
    assert crasp.run("re:(ab)+", "(a b)^100", positions=True) == [False, True] * 100


def test_large_programs():
    lines = "".join(f'x{n + 1} = #x{n} >= 1 && #"b" <= {n}\n' for n in range(3000))
    program = crasp.parse(f'x0 = "a"\n{lines}')
    assert crasp.run(program, ["ab", "ba", "a^1000 b"]) == [True, False, True]
    assert crasp.run("#(" * 2000 + '"a"' + ") >= 1" * 2000, ["ba", "bb"]) == [True, False]


def test_the_command_prints_a_line_a_word(tmp_path):
    (tmp_path / "words").write_text("ba\nab\n")
    result = cli("run", DYCK, "ab", "--file", tmp_path / "words")
    assert (result.exit_code, result.stdout) == (0, "accept\nreject\naccept\n")
    assert cli("run", DYCK, "aba", "--positions").stdout == "reject 010\n"
    assert list(map(json.loads, cli("run", DYCK, "ab", "a", "--json").stdout.splitlines())) == [
        {"accepted": True},
        {"accepted": False},
    ]
    both = cli("run", DYCK, "ab", "--json", "--positions").stdout
    assert json.loads(both) == {"accepted": True, "prefixes": [False, True]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([DYCK, "abc"], '<word>:1:3: "c" is outside'),
        ([DYCK, "--file", "missing.txt"], "cannot read missing.txt"),
        (["-"], "standard input"),
        ([DYCK, "ab", "-o", "page.html"], "--trace"),
    ],
)
def test_errors_exit_with_2(arguments, message):
    result = cli("run", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_an_empty_file_is_pointed_out(tmp_path):
    (tmp_path / "words").write_text("// none yet\n")
    result = cli("run", DYCK, "--file", tmp_path / "words")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "holds no words" in result.stderr


@pytest.mark.parametrize("kind", ["fixed", "log"])
def test_a_model_in_bulk_and_step_by_step(kind):
    model = balanced(random_model(1, kind, 8, 4, 4, 1))
    expected = verdicts(model, "aab" * 40)
    assert crasp.run(model, "(a a b)^40", positions=True) == expected
    assert crasp.run(model, "(a a b)^4", positions=True) == expected[:12]
    assert crasp.run(model, [("aab" * 40)[:end] for end in range(1, 121)]) == expected


def test_standard_input_is_answered_line_by_line():
    command = [sys.executable, "-m", "crasp", "run", DYCK]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        for word, verdict in [("ab", "accept\n"), ("a^2", "reject\n")]:
            print(word, file=child.stdin, flush=True)
            assert child.stdout.readline() == verdict
    assert child.returncode == 0


def test_the_program_can_come_from_standard_input():
    assert process("run", "-", "aab", input='#"a" > #"b"').stdout == "accept\n"


def test_short_and_compressed_words_load_no_heavy_library():
    script = (
        f"import crasp, sys; crasp.run('{DYCK}', ['ab', 'a^{10**18}']);"
        "print({'numpy', 'llvmlite', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@needs_real
@pytest.mark.parametrize(
    ("program", "words", "expected"),
    [("dyck1_yc24", "dyck", "TTFF"), ("count3_yc24", "count3", "TFFFF"), ("aa_star_h25", "aa_star", "TFT")],
)
def test_real_programs_on_their_words(program, words, expected):
    found = crasp.run(REAL / f"programs/{program}.cr", REAL / f"words/{words}_examples.txt")
    assert found == [verdict == "T" for verdict in expected]


@needs_real
@pytest.mark.parametrize(
    ("name", "holds"),
    [
        ("aa_star_h25.cr", lambda word: "b" not in word and len(word) % 2 == 0),
        ("contains_ab_h25.cr", lambda word: "ab" in word),
        ("ln-gap4.crasp", lambda word: ("a", "b") in zip(word, word[5:], strict=False)),
        ("D4.crasp", lambda word: crasp.run("example:dyck_4", word)),
    ],
)
def test_real_programs_on_all_short_words(name, holds):
    words = ["".join(word) for word in naive.words("ab", 7)] + ["aaaabbbb", "aaaaabbbbb"]
    assert crasp.run(REAL / "programs" / name, words) == list(map(holds, words))


def test_the_name_of_a_file_is_not_taken_for_a_word(tmp_path):
    (tmp_path / "words.txt").write_text("a\n")
    result = cli("run", '#"a" > 0', str(tmp_path / "words.txt"))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--file" in result.stderr
