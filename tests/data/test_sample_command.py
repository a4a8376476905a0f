"""`crasp sample`: labels, splits, files and the manifest."""

import csv
import json
import random
from collections import Counter

import numpy as np
import pytest

import crasp
from crasp.data.files.reading import read_data
from crasp.data.files.writing import write_dataset

import naive
from random_programs import random_program
from support import cli

AWKWARD = ["<script>", '"', "\\", "%", "^", "=1+1", "-", "@x", "007", "a b", ",", "é", "//", "TRUE", "ε", ""]


@pytest.mark.parametrize("seed", range(12))
def test_prefix_labels_follow_the_definition(seed):
    program = random_program(random.Random(seed))
    rows = list(
        crasp.sample(
            program,
            lengths="1-9",
            count=30,
            kinds="accepted,rejected,near,boundary",
            labels="prefixes",
            seed=seed,
        )
    )
    assert len({row["word"] for row in rows}) == len(rows) > 0
    for row in rows:
        assert row["prefixes"] == naive.values(program, row["word"])
        assert (
            row["label"]
            == row["prefixes"][-1]
            == {"accepted": 1, "boundary": row["label"]}.get(row["kind"], 0)
        )


@pytest.mark.parametrize(("name", "longest"), [("dyck", 12), ("anbncn", 18), ("dyck_4", 12)])
def test_next_tokens_are_those_of_some_accepted_word(name, longest):
    source = f"example:{name}"
    accepted = crasp.sample(source, lengths=range(1, longest + 1), count=10_000, kinds="accepted")
    prefixes = {row["word"][:end] for row in accepted for end in range(longest + 1)}
    for row in crasp.sample(source, lengths="3-5", count=40, kinds="accepted,near", labels="next"):
        for end, tokens in enumerate(row["next"], 1):
            assert set(tokens) == {token for token in "abc" if (*row["word"][:end], token) in prefixes}


def test_states_are_those_of_the_minimal_dfa():
    names = {}
    for row in crasp.sample("example:dyck_4", lengths=12, count=100, labels="states"):
        depth = 0
        for token, state in zip(row["word"], row["states"], strict=True):
            depth = depth + (1 if token == "a" else -1) if depth in range(5) else -1
            assert names.setdefault(depth if depth in range(5) else -1, state) == state
    assert len(set(names.values())) == 6


def test_splits_share_no_word_and_the_seed_fixes_them():
    def draw(seed):
        return crasp.sample(
            "example:majority", lengths="6-8,7-9", count=100, splits="train=8,test=2", seed=seed
        )

    sample = draw(1)
    train, test = ({row["word"] for row in sample.rows(split=name)} for name in ("train", "test"))
    assert (len(train), len(test), train & test) == (160, 40, set())
    assert Counter(row["label"] for row in sample.rows(split="test")) == {0: 20, 1: 20}
    assert list(sample) == list(draw(1)) != list(draw(2))


def test_a_short_bin_is_reported_and_not_padded():
    result = cli("sample", "example:anbncn", "--lengths", "1-9", "-n", 10, "--kinds", "accepted")
    assert result.exit_code == 0
    assert len(result.stdout.splitlines()) == 3
    assert "only 3 of 10: there are no more" in result.stderr


@pytest.mark.parametrize("labels", ["verdict", "prefixes", "next", "states"])
@pytest.mark.parametrize("format", ["jsonl", "csv", "tsv", "paired"])
def test_files_pass_their_own_audit(tmp_path, format, labels):
    options = ["--labels", labels, "--format", format, "--splits", "train,test", "--per-bin", "--seed", 3]
    result = cli("sample", "re:(ab)+a*", "--lengths", "1-9,20", "-n", 12, "-o", tmp_path / "d.txt", *options)
    assert result.exit_code == 0
    manifest = json.loads((tmp_path / "d.txt.manifest.json").read_text())
    assert (manifest["format_version"], manifest["seed"], manifest["words"]) == (1, 3, 24)
    assert len(manifest["files"]) == (8 if format == "paired" else 4)
    audit = crasp.check(manifest["program"], [tmp_path / name for name in manifest["files"]])
    assert (audit.rows, audit.wrong_labels, audit.duplicates, audit.overlaps) == (24, (), (), ())


@pytest.mark.parametrize("name", ["d.csv", "d.tsv", "d.jsonl"])
@pytest.mark.parametrize(
    "tokens", [AWKWARD, list("01"), list("+-=( "), ["word", "label", None], ["['a',", "'b']"]]
)
def test_written_words_read_back_whole(tmp_path, name, tokens):
    words = [(word, len(word) == 1) for word in naive.words(tokens, 2)]
    write_dataset(tmp_path / name, words)
    (dataset,) = read_data(tmp_path / name)
    assert [(example.word, example.accepted) for example in dataset.rows] == words


def test_a_spreadsheet_finds_no_formula_or_number_in_a_word(tmp_path):
    words = [
        ["=1+1", "a"],
        ["+", "1"],
        ["-"],
        ["@x", "a"],
        ["0"],
        ["007"],
        list("0011"),
        ["1", "1/2"],
        ["TRUE"],
    ]
    write_dataset(tmp_path / "d.csv", [(word, True) for word in words])
    with (tmp_path / "d.csv").open(newline="") as file:
        cells = [row["word"] for row in csv.DictReader(file)]
    assert [cell for cell in cells if not cell.startswith('"')] == ["0 0 1 1"]


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    def interrupted():
        yield "ab", True
        raise KeyboardInterrupt

    (tmp_path / "d.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_dataset(tmp_path / "d.csv", interrupted())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("d.csv", "old")]


def test_each_file_keeps_its_own_manifest(tmp_path):
    sample = crasp.sample("example:dyck", count=4)
    manifests = [sample.save(tmp_path / name)[-1] for name in ("d.csv", "d.jsonl")]
    assert [json.loads(path.read_text())["files"] for path in manifests] == [["d.csv"], ["d.jsonl"]]


def test_numbers_may_be_numpys_and_a_bin_is_named_as_it_was_given():
    def draw(number):
        return crasp.sample("example:dyck", lengths=number(10), count=number(6), seed=number(1))

    sample = draw(np.int64)
    assert json.dumps(sample.to_json()) == json.dumps(draw(int).to_json())
    assert list(sample.rows(bin=10)) == list(sample.rows(bin=range(10, 11))) == list(draw(int))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"splits": [0.8, 0.2]}, "each split needs a name"),
        ({"splits": 0.2}, "each split needs a name"),
        ({"splits": {"train": None}}, "a number above 0"),
        ({"count": 2.5}, "count must be a whole number"),
        ({"seed": None}, "seed must be a whole number"),
        ({"lengths": None}, "written like 100"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(crasp.InputError, match=message):
        crasp.sample("example:majority", **arguments)


def test_json_is_one_object():
    found = json.loads(cli("sample", '#"a" >= 2', "-n", 4, "--lengths", 3, "--json").stdout)
    assert found["alphabet"] == ["a", None] and len(found["rows"]) == 4


def test_running_out_of_time_exits_3():
    result = cli("sample", "example:dyck", "--timeout", 1e-9)
    assert result.exit_code == 3 and "time limit" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--lengths", "9-3"], "from a shorter to a longer"),
        (["--lengths", "0-3"], "at least one token"),
        (["--lengths", "long"], "written like 100 or 1-50"),
        (["--lengths", "100001"], "limit of 100,000 tokens"),
        (["--lengths", "100000", "-n", "5001"], "limit of 500,000,000 tokens"),
        (["-n", "2000001"], "limit of 2,000,000 words"),
        (["--alphabet", ",".join(["a", "b", *map(str, range(255))])], "limit of 256 tokens"),
        (["--kinds", "close"], "a kind is one of"),
        (["--splits", "../x"], "letters, digits"),
        (["--splits", "train=-1"], "a number above 0"),
        (["--splits", "src,tgt"], "splits src and tgt would read back as"),
        (["--splits", "a_target,a_source"], "splits a_source and a_target would read back as"),
        (["--format", "paired"], "name them with -o"),
        (["--labels", "states"], "may not be regular"),
    ],
)
def test_bad_options(options, message):
    result = cli("sample", "example:majority", *options)
    assert result.exit_code == 2 and message in result.stderr
