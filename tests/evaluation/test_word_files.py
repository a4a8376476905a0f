"""Files of words, however they are saved and however they arrive."""

import random
import tracemalloc

import pytest

import crasp
from crasp.api.running import run_stream
from crasp.machine import evaluate
from crasp.syntax import word_files
from crasp.syntax.codes import Batch
from crasp.syntax.words import parse_word


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "words.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(word_files, "_CHUNK_BYTES", 7)
    monkeypatch.setattr(word_files, "MAX_WHOLE_LINE", 60)


def words_in(path, tokens):
    words = []
    for item in word_files.read_words(path, tokens):
        if isinstance(item, Batch):
            codes = iter(item.codes)
            words += [[tokens[next(codes)] for _ in range(length)] for length in item.lengths]
        else:
            words.append([tokens[code] for block, repeats in item for code in block * repeats])
    return words


@pytest.mark.parametrize(
    "text",
    [
        "ab\naab\nabab\n",
        "\ufeffab\r\naab\r\nabab",
        "ab\raab\rabab\r",
        "\n  ab \n \t\na a\tb\n\nabab  \n\n",
        "// brackets\nab\n  // not balanced\na^2 b\n(a b)^2\n",
        '"a" "b"\na\xa0a\xa0b\nabab',
    ],
)
def test_files_as_people_save_them(saved, text):
    assert crasp.run("example:dyck", saved(text)) == [True, False, True]


@pytest.mark.parametrize(
    ("tokens", "text", "words"),
    [
        (("/", "a"), "// a comment\n//a\n//\n/ / a\n", ["//a", "//", "//a"]),
        (("//", "a"), "//comment\n// a\n", [["//", "a"]]),
        (("a", None), "//a\n// a\na\n", ["a"]),
    ],
)
def test_slashes_that_are_tokens_start_no_comment(saved, tokens, text, words):
    assert words_in(saved(text), tokens) == list(map(list, words))


def test_an_empty_file_has_no_words(saved):
    assert crasp.run("example:dyck", saved("")) == []


def test_a_mistake_names_its_line_after_the_verdicts_before_it(saved):
    found = []
    with pytest.raises(crasp.ParseError, match=r'words.txt:4:3: "c" is outside'):
        for verdicts in run_stream("example:dyck", saved("ab\n\nba\nabc\nab\n")):
            found += verdicts
    assert found == [True, False]


def test_other_encodings_are_named(saved):
    with pytest.raises(crasp.InputError, match="not UTF-8"):
        crasp.run("example:dyck", saved("ab\n".encode("utf-16")))


STYLES = [
    (("a", "b"), "", ["a", "b"]),
    (("a", "b", None), " ", ["a", "b", "a", "b", "xy"]),
    (("a", "é", "<", None), "", ["a", "é", "<", "x", "<other>"]),
    (("a", " ", '"', "^"), "", ["a", '" "', '"\\""', '"^"']),
    (("open", "x y", "a^2"), "  ", ["open", '"x y"', '"a^2"']),
    (("a", "b", "("), "", ["a^12", "(ab)^3", '"("^2', "ab^2"]),
    (("up", ") ", None), " ", ["up^12", '(up ") " <other>)^3', "up x^2"]),
]


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize(("tokens", "separator", "pieces"), STYLES)
def test_long_lines_read_as_short_ones_do(saved, tokens, separator, pieces):
    rng = random.Random(0)
    lines = [separator.join(rng.choices(pieces, k=rng.choice([1, 3, 30, 200]))) for _ in range(40)]
    text = "".join(f"{rng.choice(['', '  '])}{line}{rng.choice(['', ' '])}\r\n" for line in lines)
    assert words_in(saved(f"//{' x' * 200}\n{' ' * 200}\n{text}"), tokens) == [
        list(parse_word(line, tokens)) for line in lines
    ]


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ab" * 100 + "c", ':3:201: "c" is outside'),
        ("ab" * 100 + " b", ":3:201: this space is the first"),
        ("ab" * 100 + "^5", ":3:201: this power is the first"),
        ('a b "' + "a " * 100, ":3:5: this token or block is longer"),
    ],
    ids=["token", "space", "power", "quote"],
)
def test_mistakes_in_long_lines(saved, line, message):
    with pytest.raises(crasp.ParseError, match=message):
        crasp.run("example:dyck", saved(f"{'ab' * 100}\nab\n{line}\n"))


@pytest.mark.parametrize("unit", ["ab", "a b ", "ab" * 50 + "\n"], ids=["one line", "spaces", "many lines"])
def test_memory_does_not_follow_the_file(saved, unit):
    path = saved(unit * (40_000_000 // len(unit)))
    tracemalloc.start()
    try:
        assert all(map(all, run_stream("example:dyck_4", path)))
        assert tracemalloc.get_traced_memory()[1] < 30_000_000
    finally:
        tracemalloc.stop()


def test_a_model_reads_a_long_line_in_one_pass(saved, small_chunks, monkeypatch):
    model = crasp.compile("example:dyck_4")
    path = saved("aabb" * 50 + "\n" + "ab" * 100 + "a\n")
    expected = crasp.run("example:dyck_4", path, positions=True)
    with monkeypatch.context() as patch:
        patch.delattr(evaluate, "Stepper")
        assert crasp.run(model, path) == [True, False]
        assert crasp.run(model, path, positions=True) == expected
    # Past one pass, the parts that were gathered for it are still read.
    monkeypatch.setattr(evaluate, "_TOKENS_IN_ONE_PASS", 100)
    assert crasp.run(model, path) == [True, False]
    assert crasp.run(model, path, positions=True) == expected
