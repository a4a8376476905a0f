"""Labelled words given as Python values, or saved through a data frame."""

import csv
import gc
from types import SimpleNamespace

import numpy as np
import pytest

import crasp
from crasp.data.files.reading import read_data

MORE_A = '#"a" > #"b"'
CLEAN = [(tuple("aab"), (True,)), (tuple("bb"), (False,))]


def to_csv(path, rows, index):
    """Writes what `pandas.DataFrame(rows).to_csv` does."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow([""] * index + list(rows[0]))
        table.writerows([number] * index + list(row.values()) for number, row in enumerate(rows))


def contents(data):
    (dataset,) = read_data(data)
    return [example._replace(line=0) for example in dataset.rows]


@pytest.mark.parametrize(
    "data",
    [
        [("aab", 1), ("bb", 0)],
        [("a^2 b", True), ("", True), ('"b" b', "no")],
        {"aab": np.True_, ("b", "b"): np.float32(0)},
        [(np.array(list("aab")), 1), (crasp.Word.of("bb"), [0])],
        np.array([["aab", "1"], ["bb", "0"]]),
        [{"Word": "aab", "label": 1}, {"word": list(np.array(["b", "b"])), "label": 0}],
    ],
)
def test_every_form_gives_the_same_rows(data):
    assert [example[:2] for example in contents(data)] == CLEAN
    assert not crasp.check(MORE_A, data).wrong_labels


def test_a_string_is_split_as_run_splits_it():
    assert not crasp.check('#"open" >= 1', [("open", 1), ("close", 0)]).wrong_labels
    assert crasp.check(MORE_A, [("a", 1), ("b^3 a", 1)]).wrong_labels[0][:3] == ("<data>", 2, 4)


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("alphabet", [None, ["a", "b", "'", '"', "\\", "\n", "(", "é😀", "\0", "x, y"]])
def test_a_sample_survives_a_data_frame(tmp_path, index, alphabet):
    sample = crasp.sample(
        '#"a" > 1 && !previously("b")',
        lengths="1-6",
        count=40,
        labels="prefixes,next,states",
        alphabet=alphabet,
    )
    audit = crasp.check(sample.input, sample, alphabet=alphabet)
    assert (audit.rows, audit.wrong_labels) == (40, ())
    to_csv(tmp_path / "rows.csv", list(sample), index)
    assert contents(tmp_path / "rows.csv") == contents(sample)
    pairs = [(row["word"], row["label"]) for row in sample]
    to_csv(tmp_path / "pairs.csv", [dict(enumerate(pair)) for pair in pairs], index)
    assert contents(tmp_path / "pairs.csv") == contents(pairs)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (("aab", 1), "<data>:1: this row is not a pair"),
        ([([0, 1], 1)], "<data>:1: a word is a string or a list of tokens"),
        ([("a", 1), ("b", None)], "<data>:2: this word has no label"),
        ([("a", 0.5)], '"0.5" is not a label'),
        ([("a", 1), ("(a^2", 1)], "<data>:2:3: powers do not nest"),
        (SimpleNamespace(columns=["word", "label"]), "rows of a data frame as pairs"),
    ],
)
def test_bad_rows_are_named(data, message):
    before = gc.get_threshold()
    with pytest.raises(crasp.InputError, match=message):
        crasp.check(MORE_A, data)
    assert gc.get_threshold() == before
