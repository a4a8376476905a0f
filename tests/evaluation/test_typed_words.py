import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crasp import ParseError, Word, run
from crasp.syntax.words import parse_word

AB, OPEN, NAMES = ("a", "b"), ("a", "b", None), ("open", "close")


@pytest.mark.parametrize(
    ("text", "tokens", "expected"),
    [
        ("aabb", AB, "aabb"),
        ("  a a\tb ", AB, "aab"),
        (" ab ", AB, "ab"),
        ("open open close", NAMES, ["open", "open", "close"]),
        ("open", NAMES, ["open"]),
        ("ab", ("ab", "a", "b"), ["ab"]),
        ("(())", ("(", ")"), "(())"),
        ("a^b", ("a", "b", "^"), "a^b"),
        ('"a b"', ("a b", "a", "b"), ["a b"]),
        ('"a^2" a', ("a^2", "a"), ["a^2", "a"]),
        ('"\\n" ""', ("\n", ""), ["\n", ""]),
        ("axb", OPEN, ["a", None, "b"]),
        ("<other>", OPEN, [None]),
        ("a<other>b", OPEN, ["a", None, "b"]),
        ('"<other>" <other>', ("<other>", None), ["<other>", None]),
        ("a^2 (a b)^2 b", AB, "aaababb"),
        ("ab^2(ab)^2a^0", AB, "abbabab"),
        ('"("^2 ")"^2', ("(", ")"), "(())"),
        ("(open close)^2", NAMES, NAMES * 2),
        ("a cat b", OPEN, ["a", None, "b"]),
        ('"ab" "ε" a^2', OPEN, [None, None, "a", "a"]),
        ("x^2y", OPEN, [None, None, None]),
        ("ε", ("ε", None), "ε"),
        ("a^1e6", ("a", "e", "6"), "ae6"),
        ("a,b", ("a", ",", None), ["a", ",", None]),
        ("0011", None, "0011"),
        ("NA 0011", None, ["NA", "0011"]),
    ],
)
def test_what_a_text_means(text, tokens, expected):
    assert list(parse_word(text, tokens)) == list(expected)


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("abc", 3, '"c" is outside the alphabet "a" "b"'),
        ("a  ab", 4, "split only at them"),
        ("a <other>", 3, "<other> is outside"),
        ("", 1, "empty"),
        ("a^0", 1, "empty"),
        ('a "b', 3, "malformed"),
        ('"\\q"', 1, "malformed"),
        ("(a^2 b)^3", 3, "do not nest"),
        ("a^10^18", 5, "follows a token or a block"),
        ("a ^3", 3, "follows a token or a block"),
        ("a^1e6 b", 4, "whole number"),
        ("(ab)^2 b", 2, "split only at them"),
        ("a^2 b^", 6, "no number"),
        ("(^3 )^3", 1, "takes quotes"),
        ("(a b) a^2", 5, "no power"),
        ("a^2 (a b", 5, "never closed"),
        ("((a b))^2", 2, "do not nest"),
        ("a^" + "9" * 5000, 2, "4,000 digits"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mistakes_name_cause_and_place(text, column, cause):
    with pytest.raises(ParseError, match=f"^words.txt:7:{column}: ") as caught:
        parse_word(text, AB, origin="words.txt", line=7)
    assert cause in str(caught.value)


POWERS = [
    "a^1e6",
    "a^1,000",
    "a^1.5",
    "a^1_000",
    "a^10k",
    "a^2*3",
    "a^1 000",
    "a^(1000)",
    "a^{10}",
    "b a^(9) b",
]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *(
            (text, "a power is a plain whole number")
            for text in [*POWERS, "a^n", "a^-1", "a**3", "a{3}", "a³b³"]
        ),
        *((text, "is the empty word") for text in ["ε", " λ ", "eps"]),
        *((text, "would be one unknown token") for text in ["aa bbb", "a ab^5", "(ab)^5 b", "ax bx"]),
        *((text, "commas do not separate") for text in ["a,b,a", "a, b", "['a', 'b']", '["a", "b"]']),
        *((text, "only double quotes") for text in ["'a' 'b'", "['a' 'b']", "'a'^5", "'a'"]),
        ('["a"]', "not written as a list"),
    ],
)
def test_other_notations_are_not_taken_for_unknown_tokens(text, cause, tmp_path):
    (tmp_path / "words.txt").write_text(f"ab\n{text}\n", encoding="utf-8")
    for words in (text, ["ab", text], tmp_path / "words.txt"):
        with pytest.raises(ParseError, match=cause):
            run('#"a" > #"b"', words)


@pytest.mark.parametrize("text", [*POWERS, "ε"])
@pytest.mark.parametrize("tokens", [AB, None])
def test_other_notations_are_named_over_any_alphabet(text, tokens):
    with pytest.raises(ParseError, match=r"whole number|empty word"):
        parse_word(text, tokens)


def test_a_long_alphabet_shows_both_its_ends():
    with pytest.raises(ParseError, match='"23" … "147" "148" "149"\n'):
        parse_word("1 150", tuple(map(str, range(150))))


AWKWARD = st.sampled_from([*'ab()^"\\ 1-/\n\xa0é', "", "<other>", "//", "a^2", "(a", "ab", None]) | st.text(
    max_size=3
)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.lists(AWKWARD, min_size=1, max_size=3), st.integers(1, 15)), min_size=1, max_size=3)
)
def test_every_printed_word_reads_back(runs):
    word = Word.from_runs((tuple(block), repeats) for block, repeats in runs)
    assert list(parse_word(str(word), tuple(dict.fromkeys(word)))) == list(word)
