"""The field's formats: each passes its audit, and a flipped label is named by its line."""

import json
import shutil
from pathlib import Path

import pytest

import crasp
from crasp.data.files.reading import files_read, read_data

from support import REAL, cli, needs_real

# The words of a+b+, with what is true of each position.
WORDS = ["aab", "abb", "ab", "aaabb", "abbb"]
PATTERN = "re:a+b+"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, lines):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(f"{line}\n" for line in lines))
    return name


def wrong(source, data, **options):
    return [
        (Path(w.file).name, w.line, w.position) for w in crasp.check(source, data, **options).wrong_labels
    ]


@pytest.mark.parametrize("source", [PATTERN, f"next:{PATTERN}"])
@pytest.mark.parametrize(
    ("on_a", "on_b", "slip", "form"),
    [
        ("n", "y", "n", "".join),
        ("F", "T", "F", "".join),
        ("11", "01", "00", "".join),
        ("110", "011", "010", " ".join),
        ([1, 1, 0], [0, 1, 1], [1, 1, 1], json.dumps),
        ("B", "T", "B", "".join),
        ("B", "T", "Z", "".join),
        ("open", "closing", "open", " ".join),
        (["a", "b"], ["b"], [], json.dumps),
        (["a", "b"], ["b", "end"], ["b"], json.dumps),
        (["a", "b"], ["b", "end"], None, json.dumps),
    ],
)
def test_labels_for_each_position(source, on_a, on_b, slip, form):
    labels = [[on_a if token == "a" else on_b for token in word] for word in WORDS]
    save("d_src.txt", WORDS)
    assert wrong(source, save("d_tgt.txt", map(form, labels))) == []
    labels[3][3] = slip
    assert wrong(source, save("d_tgt.txt", map(form, labels))) == [("d_tgt.txt", 4, 4)]


def test_classes_may_name_outputs_or_states():
    save("d_src.txt", ["aab", "abb", "aaab"])
    assert wrong(f"next:{PATTERN}", save("d_tgt.txt", ["a b end", "b b end", "a a b a"])) == [
        ("d_tgt.txt", 3, 4)
    ]
    # No set of next tokens tells A from B.
    save("d_src.txt", ["aaaa", "aaaaaa", "aaa"])
    audit = crasp.check("re:(aaa)+", save("d_tgt.txt", ["ABCA", "ABCABC", "ABC"]))
    assert not audit.wrong_labels and audit.notes[0].endswith("the name of a state")


def test_a_state_that_does_not_follow_from_the_one_before_is_wrong():
    rows = [{"word": "abab", "states": names.split()} for names in ["p q r s"] * 2 + ["p q r q"]]
    assert wrong("re:(ab)+", rows) == [("<data>", 3, 4)]


def test_a_task_is_only_checked_inside_its_domain():
    program = 'domain "b"\noutput "more" = #"a" > #"b"'
    assert wrong(program, [("aab", "101"), ("aba", 1), ("abb", "001")]) == [("<data>", 3, 3)]
    two = program + '\noutput "less" = #"a" < #"b"'
    assert wrong(two, [("abb", "11 00 01"), ("aab", "00 00 01")]) == [("<data>", 2, 3)]
    with pytest.raises(crasp.InputError, match="pick one with --output"):
        crasp.check(two, [("ab", 1)])
    with pytest.raises(crasp.InputError, match="3 flags for each position, but the input has 2 outputs"):
        crasp.check(two, [("ab", "000000")])


@pytest.mark.parametrize("format", ["jsonl", "csv", "tsv", "paired"])
@pytest.mark.parametrize("source", ["task:sort(tokens=12)", "task:addition", "next:task:tomita_4"])
def test_a_tasks_sample_passes_its_audit_until_an_output_changes(source, format):
    sample = crasp.sample(source, lengths="4-9", count=30)
    audit = crasp.check(source, sample.save("d.txt", format=format)[:-1])
    assert (audit.rows, audit.wrong_labels) == (30, ())
    rows = list(sample)
    rows[6]["outputs"][-1] = ("1",)
    assert wrong(source, rows) == [("<data>", 7, len(rows[6]["word"]))]


def flare(verdicts="1 0 0 1", first=("1", False), later=("0 1", True)):
    save("set/main.tok", ["1 0", "", "0 1", "1"])
    save("set/labels.txt", verdicts.split())
    entries = [[("1", False), ("0 1", True), ("0 1", True)], [first, later]]
    save("set/next-symbols.jsonl", (json.dumps([{"s": s, "e": e} for s, e in line]) for line in entries))
    return "set"


@pytest.mark.parametrize("source", ["re:1(0|1)*", "next:re:1(0|1)*"])
def test_flare_folders(source):
    for name in (flare(), "set/main.tok", sorted(Path("set").iterdir())):
        audit = crasp.check(source, name)
        assert (audit.rows, audit.empty_words, audit.wrong_labels) == (3, 1, ())
    assert {Path(path).name for path in files_read("set")} > {"main.tok", "labels.txt", "next-symbols.jsonl"}
    assert wrong(source, flare("1 0 1 1")) == [("labels.txt", 3, 2)]
    assert wrong(source, flare("0 0 0 1")) == [("labels.txt", 1, 2)]
    assert wrong(source, flare("1 1 0 1")) == [("labels.txt", 2, 0)]
    assert wrong(source, flare(first=("0 1", False))) == [("next-symbols.jsonl", 2, 0)]
    assert wrong(source, flare(first=("1", True))) == [("next-symbols.jsonl", 2, 0)]
    assert wrong(source, flare(later=("0", True))) == [("next-symbols.jsonl", 2, 1)]
    assert wrong(source, flare(later=("0 1", False))) == [("next-symbols.jsonl", 2, 1)]
    save("set/next-symbols.jsonl", [])
    with pytest.raises(crasp.InputError, match=r"has 0 lines, but \S+ accepts 2 words"):
        crasp.check(source, "set")


def test_each_data_file_has_its_own_file_of_labels():
    options = ["--check", save("one", ["ab"]), save("two", ["b"]), "--labels", save("first", ["y"])]
    result = cli("run", PATTERN, *options, "--labels", save("second", ["y"]))
    assert result.exit_code == 1 and "2 rows: 1 wrong" in result.stdout and "second:1:" in result.stdout
    assert "a file for each file of words" in cli("run", PATTERN, *options).stderr


ROWS = [{"word": "001", "label": 1}, {"word": "10", "label": 0}]


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("d.txt", "3 2\n1 3 0 0 1\n0 0\n0 2 1 0", [2, 4]),
        ("d.txt", "Our words\n2\t2\n\n1 3  0 0 1\n0\t2\t1\t0", [4, 5]),
        ("d.json", json.dumps(ROWS), [1, 2]),
        ("d.json", json.dumps(ROWS, indent=2), [2, 6]),
        ("d.txt", json.dumps(ROWS, indent=2), [2, 6]),
        ("d.json", '[["001", true],\n\n [["1", "0"], "n"]]', [1, 3]),
        ("d.jsonl", '["001", 1]\n["10", 0]', [1, 2]),
        ("d.csv", "001,Y\n10,n", [1, 2]),
        ("d.csv", "x,y\n001,y\n10,n", [2, 3]),
        ("d.csv", "word,outputs\n001,1\n10,0", [2, 3]),
    ],
)
def test_other_layouts(name, text, lines):
    (dataset,) = read_data(save(name, [text]))
    assert [row[:3] for row in dataset.rows] == [
        (tuple("001"), (True,), lines[0]),
        (tuple("10"), (False,), lines[1]),
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("d.txt", "3 2\n1 1 0\n0 1 1", "d.txt:1: the header says 3 words, but 2 follow"),
        ("d.txt", "3 2\n1 1 0\n0 1 1\n1 3 0 0", "d.txt:4: a row of an Abbadingo file"),
        ("d.txt", "1 2\n-1 1 0", "d.txt:2: .* -1 says that the word has no label"),
        ("d.json", '[\n{"word": "a", "label": 1},\n\n{"word": }]', "d.json:4: this is not one JSON value"),
        ("d.json", '[{"word": "a", "label": 1}, 7]', "d.json:2: expected an object"),
        ("d.json", "[]", "has no labelled words"),
        ("d.csv", "word,label\nab,1\nba,Maybe", '"Maybe" is not a label'),
        ("d.csv", "word,label\naaaab,nnnny\naaaaa,nnNXn", 'd.csv:3: "X", character 4 of the labels, is not'),
        ("d.csv", "word,label\nab,1101\nba,0000\naa,110", "d.csv:4: 3 flags for a word of 2 tokens"),
        ("d.csv", "x,y\nxx,y\nxy,n", "d.csv:1: x,y may be a header"),
        ("d.csv", "word,label\nab,1101", 'outputs that hold in it are "a" "b": pick one with --output'),
    ],
)
def test_bad_files(name, text, message):
    with pytest.raises(crasp.InputError, match=message):
        read_data(save(name, [text]))


@pytest.mark.parametrize(
    ("row", "output", "labels"),
    [
        ({"label": "110 011"}, "end", (False, True)),
        ({"label": "11 01"}, "a", (True, False)),
        ({"label": "10001 00000"}, "5", (True, False)),
        ({"label": "BT"}, "T", (False, True)),
        ({"outputs": [None, ["x"]]}, "x", (None, True)),
        ({"next": [["a", "b"], ["b"]], "label": 1}, "a", (True, False)),
    ],
)
def test_one_output_is_picked_for_learning(row, output, labels):
    data = [{"word": "ab", **row}]
    assert read_data(data, output=output)[0].rows[0].labels == labels
    with pytest.raises(crasp.InputError, match='"z" holds nowhere'):
        read_data(data, output="z")


@needs_real
@pytest.mark.parametrize(
    ("source", "name", "file", "old", "new"),
    [
        ("re:a+b+a+", "L3_src.txt", "L3_tgt.txt", "0", "1"),
        ("re:(aa)*", "aa_star_src.txt", "aa_star_tgt.txt", "1", "0"),
        ("task:tomita_5", "tomita5_yn_src.txt", "tomita5_yn_tgt.txt", "y", "n"),
        ("example:dyck_4", "D4_next_src.txt", "D4_next_tgt.txt", "0", "1"),
        ("next:task:dyck_4", "D4_next_src.txt", "D4_next_tgt.txt", "1", "0"),
        ("re:a+b+c+d+e+", "abcde_classes_src.txt", "abcde_classes_tgt.txt", "D", "C"),
        ("re:1(0|1)*", "flare_first", "flare_first/labels.txt", "0", "1"),
        ("re:1(0|1)*", "flare_first", "flare_first/next-symbols.jsonl", "true", "false"),
        ("re:(ab)+a+", "ab_a_states.jsonl", "ab_a_states.jsonl", "q4", "q3"),
    ],
)
def test_published_data_sets(source, name, file, old, new):
    shutil.copytree(REAL / "datasets", "real", copy_function=shutil.copyfile)
    assert wrong(source, f"real/{name}") == []
    lines = Path("real", file).read_text().splitlines()
    place = next(place for place, line in enumerate(lines) if place > 2 and old in line)
    lines[place] = lines[place].replace(old, new, 1)
    save(f"real/{file}", lines)
    assert [label[:2] for label in wrong(source, f"real/{name}")] == [(Path(file).name, place + 1)]


@needs_real
def test_the_published_dyck_words_all_start_alike():
    result = cli("run", "example:dyck_4", "--check", REAL / "datasets/D4_next_src.txt")
    assert "every row starts with a a a a b a b; no row starts with `a b`, `a a b`" in result.stdout
