"""A mistake in a program names its place, its cause and a remedy."""

import random

import pytest

import crasp

from support import EXAMPLES, cli

HEADER = "ALPHABET: a b\n"


def test_the_whole_message(tmp_path):
    path = tmp_path / "p.cr"
    path.write_text('// counts\nx = #"a" && "b"\n')
    result = cli("info", path)
    assert result.exit_code == 2
    assert result.stderr.splitlines() == [
        f'error: {path}:2:5: #"a" is a number, not a formula',
        '  x = #"a" && "b"',
        "      ^",
        'hint: # takes one operand: write #("a" && "b"), or compare the count with a number',
    ]


@pytest.mark.parametrize(
    ("text", "place", "advice"),
    [
        ("", (1, 1), "no formula"),
        ('"a" & "b"', (1, 5), "write &&"),
        ('"a" or "b"', (1, 5), "write ||"),
        ('not "a"', (1, 5), "write !"),
        ('#"a" = 1', (1, 6), "write =="),
        ('#"a"', (1, 1), '#"a" >= 1'),
        ('"a" > 1', (1, 1), 'count it: #"a"'),
        ("#a > 1", (1, 2), 'write "a" for the token'),
        ('depth = #"a"\ndepht > 1', (2, 1), "did you mean depth?"),
        ('x = ("a"\ny = "b"', (1, 5), "never closed"),
        ('x = ("a" &&\ny = "b"', (1, 5), "never closed"),
        ('x = "a"\ny = (x\n  x)', (3, 3), "operator or an operand is missing"),
        ('"a")', (1, 4), "no partner"),
        ('"a', (1, 1), "matching quotes"),
        ('"\\q"', (1, 1), "unknown escape"),
        ('"a" &&', (1, 7), "ends too early"),
        ('#"a" * #"b" > 1', (1, 1), "must be a constant"),
        ('#"a" / 2 > 1', (1, 6), "no division"),
        ('#"a" > 0.5', (1, 9), "integers"),
        ('ago("a")', (1, 1), "ago(φ, k)"),
        ('ago("a", #"b")', (1, 10), "not a constant"),
        ('ago("a", -1)', (1, 1), "cannot look ahead"),
        ("period(2, 2)", (1, 1), "0 <= r < m"),
        ('always("a")', (1, 1), "historically"),
        ('"a"\n"b"', (1, 1), "only the last line"),
        ("alphabet a b", (1, 10), "quote each token"),
        ('alphabet "a"\n"b"', (2, 1), "outside the alphabet"),
        ('alphabet "a"\nalphabet "b"\n"a"', (2, 1), "one alphabet"),
        ("#import nothing\ntrue", (1, 1), "pos_even"),
        ("pos_even", (1, 1), "#import pos_even"),
        ('true = "a"', (1, 1), "cannot be assigned"),
        (f'#"a" > {"9" * 1001}', (1, 8), "1000 digits"),
        ('ago("a", 100001)', (1, 1), "100,000"),
        ('#"a" > #true // 2', (1, 14), "no division"),
        ('half = #true//2 // of the length\n#"a" > half', (1, 13), "no division"),
        ('k = 3\n#"a" > (#true + 1) // k && "b"', (2, 20), "no division"),
        ('k = 3; #"a" > #true // k', (1, 21), "no division"),
        ('ratio = #"a" // #"b"\nratio >= 2', (1, 14), "no division"),
        ('#true // 2 < #"a"', (1, 1), "no division"),
        ('historically(#"a" > #true // 2)', (1, 13), "// comment"),
        (HEADER + "Out = #a > Half\nHalf = N // Two\nTwo = 2\nN = #b", (3, 10), "no division"),
        ('out = #"a" > 1\nhelper = "b"', (1, 1), "out would be ignored"),
        ('x = "b"\nOutput = "a"\n"a" && x', (2, 1), "Output would be ignored"),
        ('out = #"a" > 1\nx = !out\ny = "b"', (1, 1), "out would be ignored"),
        ('d = #"a"\n  - #"b" > 0', (2, 3), "end of the line before"),
        ("p = !ago(p, 1)", (1, 1), "no recursion, not even through a delay"),
        (HEADER + "N = #<(1,1)(P)\nP = N = 0\nOut = P", (2, 1), "no recursion, not even through a delay"),
        (HEADER + "Out = rp(b)", (2, 7), "parity of a run of tokens, which C-RASP lacks"),
        (HEADER + "Out = c", (2, 7), "outside the alphabet"),
        (HEADER + "Out = a\nOut = b", (3, 1), "defined twice"),
        (HEADER + "Out = !Out", (2, 1), "depends on itself"),
        (HEADER + "Out = #<(3,1) a = 1", (2, 7), "nearer end first"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_place_and_advice(text, place, advice):
    with pytest.raises(crasp.ParseError) as caught:
        crasp.parse(text)
    assert (caught.value.line, caught.value.column) == place
    assert advice in str(caught.value)


def test_typing_mistakes_never_crash():
    rng, refused = random.Random(0), 0
    texts = [path.read_text().partition("\n")[2] for path in EXAMPLES]
    texts += 4 * [HEADER + "C = a ? #<(1,2) b : min(#a, 2)\nOut = % 3 = 1 & !(C <= #b - 1) | b"]
    for _ in range(2000):
        text = rng.choice(texts)
        place = rng.randrange(len(text))
        typed = rng.choice([*"\"'()#!=<-*,;:?%0a \n\\", "", "if", "min", "&&"])
        try:
            program = crasp.parse(text[:place] + typed + text[place + rng.randint(0, 2) :])
        except crasp.InputError:
            refused += 1
        else:
            assert crasp.parse(str(program)) == program
    assert 1000 < refused < 2000
