import random
import re

import pytest

import crasp
from crasp.automata.regular import Regular

import naive
from support import cli

TOKENS = ("a", "b", "c", None)


def matches(regular, word, tokens=TOKENS):
    table, state, verdict = regular.reader(tokens), 0, regular.matches_empty
    for token in word:
        state, verdict = table.step(state, tokens.index(token))
    return verdict


def random_pattern(rng, depth):
    if not depth:
        return rng.choice(["a", "b", "c", "a", "b", ".", "[ab]", "[^a]", "[a-c]", "()", r"\x61"])
    left, right = (random_pattern(rng, rng.randrange(depth)) for _ in range(2))
    repeat = rng.choice(["*", "+", "?", "{2}", "{0}", "{1,}", "{2,}", "{0,2}", "{,2}", "{1,3}", "*?", "+?"])
    return rng.choice([left + right, f"{left}|{right}", f"(?:{left}|{right}|)", f"({left}){repeat}{right}"])


def test_patterns_match_what_python_matches():
    rng = random.Random(0)
    words = [(), *naive.words(TOKENS, 4)]
    for _ in range(400):
        pattern = random_pattern(rng, 4)
        regular, compiled = Regular.from_pattern(pattern), re.compile(pattern)
        for word in words:
            text = "".join(token or "z" for token in word)
            assert matches(regular, word) == bool(compiled.fullmatch(text)), (pattern, text)


@pytest.mark.parametrize(
    ("pattern", "same"),
    [
        ("^a b*$", "ab*"),
        ("(a∪ε)Σ^*", "a?.*"),
        ("a∅|b", "b"),
        ("(aa)∗b⁺(c∣ϵ)∑⋆", "(aa)*b+c?.*"),
        (r"\Sigma^*ab\Sigma^{*}", ".*ab.*"),
        (r"\left(a \cup \varepsilon\right)^\ast b^{+} \mid \emptyset \mid c^{\star}\epsilon", "a*b+|c*"),
        (r"\start|\tta|\{a\,\}|b", "b"),
        ("“a”‘b’", "ab"),
        ("\"a\"'b'+", "ab+"),
        ("a{ 2, 3 }", "aaa?"),
        ('["a" b]', "a|b"),
        ("(a|λ)b", "a?b"),
        ("(aa)* ∩ a", "∅"),
        ("a|b+ ∩ .b", "a|bb"),
        ("¬∅ a ¬∅", ".*a.*"),
        ("¬a*", ".*[^a].*"),
        ("¬¬a", "a"),
        ("a* − aa − a", "aaa+"),
        (r"(\Sigma \setminus a)b", "[^a]b"),
        (r"\neg(\Sigma^* b) \cap [ab]^+", "[ab]*a"),
    ],
)
def test_other_spellings(pattern, same):
    assert Regular.from_pattern(pattern).reader(TOKENS) == Regular.from_pattern(same).reader(TOKENS)


@pytest.mark.parametrize(
    ("pattern", "tokens"),
    [
        ('("open" "close")*', {"open", "close"}),
        (r"\(\)\*é", set("()*é")),
        (r'"say \"hi\"" " "', {'say "hi"', " "}),
        (r"[]a-]", set("]a-")),
        (r"a&b-~\f\v\λ", set("a&b-~\f\vλ")),
        ("(aa)* ∩ b", set("ab")),
        (r"\d", set("0123456789")),
        ('[^"x]y" z]', {"x]y", "z"}),
    ],
)
def test_mentioned_tokens(pattern, tokens):
    assert set(Regular.from_pattern(pattern).mentioned) == tokens


def test_classes_match_what_python_matches():
    rng, tokens, read = random.Random(2), tuple(map(chr, range(9, 127))), 0
    members = [*"ax0_ -^~&", " -~", "a-f", "\t- ", *(f"\\{letter}" for letter in "sSdDwWfvn ]-'"), r"\x20"]
    for _ in range(600):
        pattern = "[" + rng.choice(["", "^"]) + "".join(rng.sample(members, rng.randint(1, 3))) + "]"
        try:
            compiled, regular = re.compile(pattern, re.ASCII), Regular.from_pattern(pattern)
        except re.error:
            continue
        except crasp.ParseError as error:
            assert "space is ambiguous" in str(error), pattern
            continue
        read += 1
        expected = tuple(bool(compiled.fullmatch(token)) for token in tokens)
        assert regular.reader(tokens).accepts[0] == expected, pattern
    assert read > 500
    assert crasp.diff("re:[^ ]+", "re:.+").witness.length == 1


def random_boolean(rng, depth, words):
    """A pattern, and those of `words` that it matches."""
    if not depth:
        pattern = rng.choice(["a", "b", ".", "[^a]", "()", "a*", "ab", ".*"])
        return pattern, {word for word in words if re.fullmatch(pattern, word)}
    (x, xs), (y, ys) = (random_boolean(rng, rng.randrange(depth), words) for _ in range(2))

    def joined(left, right):
        return {w for w in words if any(w[:n] in left and w[n:] in right for n in range(len(w) + 1))}

    star = {""}
    for _ in range(4):
        star |= joined(star, xs)
    return rng.choice(
        [
            (f"({x})({y})", joined(xs, ys)),
            (f"¬({x})({y})", joined(words - xs, ys)),
            (f"({x})¬({y})", joined(xs, words - ys)),
            (f"({x})|({y})", xs | ys),
            (f"({x})∩({y})", xs & ys),
            (f"({x})−({y})", xs - ys),
            (f"({x})*", star),
            (f"¬({x})*", words - star),
            (f"({x}){{2}}", joined(xs, xs)),
        ]
    )


def test_intersection_complement_and_difference_are_those_of_sets():
    rng, words = random.Random(3), {"", *map("".join, naive.words("abc", 4))}
    for _ in range(300):
        pattern, expected = random_boolean(rng, 5, words)
        regular = Regular.from_pattern(pattern)
        assert {word for word in words if matches(regular, word)} == expected, pattern


def test_plus_as_union_shows_its_reading():
    regular = crasp.load("re:(a + bb)^* c^+", plus_is_union=True)
    assert regular.reading == crasp.info(regular).details["regex"] == "(a|bb)*c+"
    assert regular.reader(TOKENS) == Regular.from_pattern("(a|bb)*c+").reader(TOKENS)
    assert "read as (a|b)*b" in cli("define", "re:(a+b)*b", "--plus-is-union").stdout
    assert "read as (a+b)*b" in cli("define", "re:(a+b)*b").stdout


@pytest.mark.parametrize(
    ("pattern", "column", "cause"),
    [
        ("a(b(c)", 2, "never closed"),
        ("ab)", 3, "no partner"),
        ("a|*b", 3, "nothing for"),
        ("a*+b", 3, "--plus-is-union"),
        ("a[bc", 2, "never closed"),
        ("a[]", 2, "never closed"),
        ("a[xc-a]", 4, "backwards"),
        ("a{3,2}", 2, "backwards"),
        ("a{x}", 2, "a repeat is written"),
        ("a{1,2,3}", 2, "a repeat is written"),
        ("a{99999999999}", 2, "nine digits"),
        ('a"b', 2, "never closed"),
        (r"(a)\1", 4, "not supported"),
        (r"\{a,b\}^*", 1, "ambiguous"),
        (r"\Sigma^*\,a", 9, "ambiguous"),
        (r"a \vee b", 3, "LaTeX command"),
        ("x(?=y)", 2, "look-around"),
        ("(?P<n>a)", 1, "named groups"),
        ("[x']", 3, r"write \\'"),
        ("[x'][y']", 3, "runs from one class"),
        ("[[:alpha:]]", 11, "a-zA-Z"),
        ("[a b]", 3, "space is ambiguous"),
        ("[ ab ]", 2, "space is ambiguous"),
        ('[ -~ "up"]', 2, "space is ambiguous"),
        ("a* & b", 4, "cap"),
        ("(a|b)*&a*", 7, "cap"),
        ("(0 + 1)*", 4, "plus-is-union"),
        ("a* - b", 4, "setminus"),
        (r".* \ b", 4, "setminus"),
        ("~(ab)", 1, "neg"),
        ("a* – b", 4, "a difference is"),
        ("(ab)ᶜ", 5, "a complement is"),
        ("a ⧢ b", 3, "not read"),
        ("a₁a₂", 2, "is quoted"),
        ("1{0,1}*", 7, "write a set"),
        ("{0,1}*", 1, "a set of tokens"),
        ('a|""', 3, "the empty word"),
        ("a|b − c", 5, "parentheses"),
        ("a − b|c", 6, "parentheses"),
        ("a − b ∩ c", 7, "parentheses"),
        ("(a∩)", 4, "lacks an operand"),
        ("∩a", 1, "lacks an operand"),
        ("a¬", 2, "lacks an operand"),
        ("a¬*", 3, "nothing for"),
        (r"\texttt{a}", 1, "LaTeX command"),
        (r"a\cdot b", 2, "not supported"),
        ("a^{3}", 2, "a power is written"),
        ("(a·b)*", 3, "side by side"),
        ("(a²)*", 3, "a power is written"),
        ("a“b", 2, "never closed"),
        ("a$b", 2, "only end"),
        ("a\\", 2, "nothing follows"),
        (" ", 1, "empty"),
    ],
)
def test_errors_give_their_column(pattern, column, cause):
    with pytest.raises(crasp.ParseError, match=cause) as caught:
        Regular.from_pattern(pattern)
    assert caught.value.column == column


def test_a_regex_without_its_prefix_gets_a_hint():
    assert "put re: before it" in cli("define", "(ab)*").stderr
    assert "re:" not in cli("define", '#"a" *').stderr


def test_no_text_crashes_the_parser():
    rng = random.Random(1)
    outcomes = set()
    for _ in range(4000):
        try:
            outcomes.add(
                type(Regular.from_pattern("".join(rng.choices("ab()[]{}|*+?.^$\\\"'-,2 d¬∩−", k=6))))
            )
        except (crasp.ParseError, crasp.LimitError) as error:
            outcomes.add(type(error))
    assert {Regular, crasp.ParseError} <= outcomes


@pytest.mark.parametrize(
    "pattern",
    [
        "(a|b)*a(a|b){40}",
        "((a{999}){999}){999}",
        r"[\u0000-\uffff]",
        "(a?b?){4000}",
        "(" * 10**6,
        "(¬(.*a.{10})){99}",
    ],
    ids=["states", "repeats", "range", "steps", "length", "complements"],
)
def test_large_regexes_are_refused(pattern):
    result = cli("define", f"re:{pattern}")
    assert result.exit_code == 2
    assert "past the limit" in result.stderr


def test_deep_nesting():
    assert matches(Regular.from_pattern("(" * 5000 + "a" + ")*" * 5000), "aaa")
