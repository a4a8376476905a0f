"""Each task of the catalogue, against a plain definition."""

import re
from collections import Counter
from itertools import accumulate, groupby, product
from random import Random

import numpy as np
import pytest

import crasp
from crasp.tasks.catalogue.lookup import CATALOGUE, MAX_TASK_PARAMETER, catalogue_task

from support import cli


def commonest(given):
    winners = [t for t in set(given) if given.count(t) == max(map(given.count, given))]
    return winners if len(winners) == 1 else None


def interleaved(given):
    winners = [commonest(given[turn::3]) for turn in range(3)]
    return [bit for (bit,) in winners] if len(given) % 3 == 0 and all(winners) else None


def added(given):
    numbers = re.fullmatch(r"(0|1[01]*)\+(0|1[01]*)", "".join(given))
    return numbers and list(bin(int(numbers[1], 2) + int(numbers[2], 2))[2:])


def distinct(arrange):
    return lambda given: arrange(given) if len(set(given)) == len(given) else None


def in_order(given):
    return sorted(given, key=int)


ANSWERS = {
    "binary_majority": ("01", commonest),
    "majority": ("abcdefghijklmnopqrstuvwxyz", commonest),
    "majority(tokens=3)": ("abc", commonest),
    "interleaved_majority": ("01", interleaved),
    "sort": (list(map(str, range(150))), distinct(in_order)),
    "sort(tokens=3)": ("012", distinct(in_order)),
    "unique_copy": (list(map(str, range(150))), distinct(list)),
    "unique_copy(tokens=3)": ("012", distinct(list)),
    "repeat_copy": ("01", list),
    "parity": ("01", lambda given: ["o" if given.count("1") % 2 else "e"]),
    "addition": ("01+", added),
}


def due(name, word, has_end):
    inputs, answer = ANSWERS[name]
    stop = next((place for place, token in enumerate(word) if token not in set(inputs)), 0)
    right = stop and word[stop] in ("sep", "=") and answer(word[:stop])
    if not right or right[: len(word) - stop - 1] != word[stop + 1 :]:
        return None
    return [*right, *["end"] * has_end][len(word) - stop - 1 :][:1] or None


def depths(word, pair="ab"):
    return [0, *accumulate((token == pair[0]) - (token == pair[1]) for token in word)]


def balanced(word, deepest=99, pair="ab"):
    seen = depths(word, pair)
    return min(seen) == 0 == seen[-1] and max(seen) <= deepest


def runs(word):
    return [(token, len(list(run))) for token, run in groupby(word)]


def flips(word):
    written = None
    for instruction, bit in zip(word[::2], word[1::2], strict=False):
        written = bit if instruction == "w" else written
        if (
            instruction not in "wri"
            or bit not in "01"
            or not written
            or (instruction == "r" and bit != written)
        ):
            return False
    return len(word) % 2 == 0


def matches(pattern):
    return re.compile(pattern).fullmatch


LANGUAGES = {
    "tomita_1": matches("1*"),
    "tomita_2": matches("(10)*"),
    "tomita_3": lambda w: (
        not any(
            one == "1" and m % 2 and n % 2 for (one, m), (_, n) in zip(runs(w), runs(w)[1:], strict=False)
        )
    ),
    "tomita_4": lambda w: "000" not in w,
    "tomita_5": lambda w: w.count("0") % 2 == 0 == w.count("1") % 2,
    "tomita_6": lambda w: w.count("0") % 3 == w.count("1") % 3,
    "tomita_7": matches("0*1*0*1*"),
    "bounded_dyck(depth=1)": lambda w: balanced(w, 1),
    **{f"dyck_{k}": lambda w, k=k: balanced(w, k) for k in (2, 3, 4, 12)},
    "aa_star": matches("(aa)*"),
    "aaaa_star": matches("(aaaa)*"),
    "abab_star": matches("(abab)*"),
    "abcde": matches("a+b+c+d+e+"),
    "ab_d_bc": matches("[ab]*d[bc]*"),
    "zero_then_twos": matches("[012]*02*"),
    **{f"blocks(k={k})": lambda w, k=k: w[0] == "a" and len(runs(w)) == k for k in (1, 2, 3, 6)},
    "flip_flop": flips,
    "dyck": balanced,
    "shuffled_dyck": lambda w: balanced(w) and balanced(w, pair="cd"),
    "anbncn": lambda w: w == "".join(token * (len(w) // 3) for token in "abc"),
}


def some_words(task, lengths, most=400):
    """All short words, drawn ones, and drawn ones with a token changed, added or dropped."""
    rng, tokens = Random(0), task.alphabet
    shortest = max(n for n in range(1, 10) if n == 1 or len(tokens) ** n <= most)
    words = list(map(list, product(tokens, repeat=shortest)))
    for word in filter(None, (task.draw(length, rng) for length in lengths)):
        words.append(list(word))
        for dropped, added in (1, 1), (0, 1), (1, 0), (0, 1):
            place = rng.randrange(len(word) + 1)
            words.append([*word[:place], *rng.choices(word, k=added), *word[place + dropped :]])
    return [word for word in words if word]


def both_readings(task, words):
    """The outputs at each position of each word, which stepping and whole rows must agree on."""
    reader, codes = task.reader(task.alphabet), {token: code for code, token in enumerate(task.alphabet)}
    table = np.zeros((len(words), max(map(len, words))), np.uint8)
    for row, word in zip(table, words, strict=True):
        row[: len(word)] = [codes[token] for token in word]
    for word, domain, holds in zip(words, *reader.labels(table), strict=True):
        state, found = reader.start, []
        for place, token in enumerate(word):
            was_dead = reader.is_dead(state)
            state, mask = reader.step(state, codes[token])
            assert mask is None or not was_dead
            assert mask == (sum(1 << int(j) for j in np.flatnonzero(holds[place])) if domain[place] else None)
            found.append(task.holding(mask))
        yield word, found


def test_every_entry_has_a_definition_here():
    assert {name.partition("(")[0] for name in [*ANSWERS, *LANGUAGES]} == set(CATALOGUE)


@pytest.mark.parametrize("has_end", [True, False])
@pytest.mark.parametrize("name", ANSWERS)
def test_answers_follow_their_definition(name, has_end):
    text = name if has_end else f"{name[:-1]}, end=false)" if "(" in name else f"{name}(end=false)"
    task, inside = catalogue_task(text), 0
    lengths = [1, 2, 3, 3, 6, 9, 12] * (1 if len(task.alphabet) > 9 else 6)
    for word, found in both_readings(task, some_words(task, lengths)):
        assert found == [due(name, word[:stop], has_end) for stop in range(1, len(word) + 1)], word
        inside += found[-1] is not None
    assert inside >= 7
    assert (task.program is None) == (name in ("repeat_copy", "parity", "addition"))


@pytest.mark.parametrize("name", LANGUAGES)
def test_languages_follow_their_definition(name):
    task = catalogue_task(name)
    for word, found in both_readings(task, some_words(task, [*range(1, 25), 60, 120] * 2)):
        prefixes = accumulate(word)
        assert [bool(names) for names in found] == [bool(LANGUAGES[name](w)) for w in prefixes], word
    if task.program is None:
        assert crasp.define(task.language).fragment == "none"


@pytest.mark.parametrize(
    ("name", "endings"),
    [
        ("dyck", ["b" * n for n in range(8)]),
        ("shuffled_dyck", ["b" * m + "d" * n for m in range(6) for n in range(6)]),
        ("anbncn", ["b" * m + "c" * n for m in range(7) for n in range(7)]),
        ("tomita_2", ["", "0"]),
    ],
)
def test_next_tokens_are_those_that_can_be_completed(name, endings):
    task = crasp.load(f"next:task:{name}")

    def is_prefix(word):
        return any(LANGUAGES[name](word + ending) for ending in endings)

    for word, found in both_readings(task, [list(w) for w in product(task.alphabet, repeat=4)]):
        for prefix, names in zip(accumulate(word), found, strict=True):
            expected = [t for t in task.alphabet if is_prefix(prefix + t)]
            assert names == (sorted(expected + ["end"] * bool(LANGUAGES[name](prefix))) or None), prefix
    assert LANGUAGES[name]("".join(task.draw(12, Random(0))))


@pytest.mark.parametrize("name", [*ANSWERS, *LANGUAGES])
def test_drawn_words_are_whole_and_of_their_bin(name):
    task, rng = catalogue_task(name), Random(1)
    drawn = {length: word for length in [*range(1, 13), 150] if (word := task.draw(length, rng))}
    assert len(drawn) >= 3
    for length, word in drawn.items():
        assert (word.index((task.like or task).separator) if task.bins_count_input else len(word)) == length
        assert due(name, list(word), True) == ["end"] if name in ANSWERS else LANGUAGES[name]("".join(word))


@pytest.mark.parametrize(("name", "length", "number"), [("dyck", 8, 14), ("dyck_2", 8, 8), ("blocks", 6, 10)])
def test_accepted_words_are_equally_likely(name, length, number):
    task, rng = catalogue_task(name), Random(0)
    seen = Counter(tuple(task.draw(length, rng)) for _ in range(200 * number))
    assert len(seen) == number
    assert 150 < min(seen.values()) <= max(seen.values()) < 250


def test_the_number_of_ones_is_uniform_and_never_a_tie():
    task, rng = catalogue_task("binary_majority"), Random(0)
    seen = Counter(task.draw(10, rng)[:10].count("1") for _ in range(2000))
    assert sorted(seen) == [0, 1, 2, 3, 4, 6, 7, 8, 9, 10]
    assert min(seen.values()) > 150


@pytest.mark.parametrize("text", ["task:Sort( tokens = 3 )", "task:sort(TOKENS=3, end=True,)"])
def test_spellings_of_one_task(text):
    assert crasp.load(text).program == crasp.load("task:sort(tokens=3)").program


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task:majorty", "did you mean task:majority"),
        ("task:", "crasp examples"),
        ("task:sort(3)", "the task is task:sort(tokens=150, end=true)"),
        ("task:sort(size=3)", "cannot use 'size=3'"),
        ("task:sort(tokens=3, tokens=4)", "cannot use 'tokens=4'"),
        ("task:sort(tokens=0)", "a whole number from 1"),
        ("task:sort(tokens=2+1)", "a whole number from 1"),
        ("task:sort(tokens=len('abc'))", "a whole number from 1"),
        ("task:sort(tokens=3", "not of the form"),
        ("task:parity(end=1)", "true or false"),
        ("task:majority(tokens=27)", "2 to 26"),
        ("task:flip_flop(ignore=1.5)", "from 0 to 1"),
        (f"task:blocks(k={MAX_TASK_PARAMETER + 1})", "past the limit"),
        (f"task:blocks(k={'9' * 5000})", "past the limit"),
    ],
    ids=lambda text: text[:30],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(crasp.CraspError, match=re.escape(message)):
        crasp.load(text)


def test_examples_lists_and_prints_tasks():
    listed = cli("examples").stdout
    assert all(f"task:{name} " in listed for name in CATALOGUE)
    for name in ("sort(tokens=3)", "interleaved_majority", "blocks"):
        printed = crasp.parse(cli("examples", f"task:{name}").stdout)
        task = catalogue_task(name)
        assert printed == (task.language or task.program)
    assert "written in Python" in cli("examples", "parity").stdout
