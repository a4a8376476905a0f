"""Labelled data as people save it gives the clean file's rows, or a message that names the place."""

import random

import pytest

from crasp import CraspError, InputError, LimitError
from crasp.data.dataset import JointData
from crasp.data.files import parsing, tables
from crasp.data.files.reading import read_data
from crasp.data.files.regex_lists import RegexList

CLEAN = [(tuple("0011"), True), (tuple("NA"), False), (("é",), True)]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="data.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save


def read_dataset(*files, **options):
    (dataset,) = read_data(*files, **options)
    return dataset


def rows(dataset):
    return [(example.word, example.accepted) for example in dataset.rows]


@pytest.mark.parametrize(
    "text",
    [
        "word,label\n0011,1\nNA,0\né,1\n",
        "\ufeffword,label\r\n0011,1\r\nNA,0\r\né,1",
        "Label;WORD\nYES;0011\n;\n\nNo;NA\nyes;é\n",
        "My words, part 1\n\nid\tString\tAccepted\n1\t0011\tTRUE\n2\tNA\tfalse\n3\té\tTrue\n",
        ' word , label \n "0011" , + \n NA , - \n é , + \n',
        ",word,label,\n0,0011,1.0,\n1,NA,0.0,\n2,é,1.0,\n",
        "0011,accept\nNA,reject\né,Accept\n",
        "1\t0011\n0\tNA\n1\té\n",
        "word,accepted\n0011,1\nNA,0\né,1\n",
        "Accept\tString\nyes\t0011\nno\tNA\nyes\té\n",
        "sentence,label,source\n0011,1,web\nNA,0,book\né,1,web\n",
        ",0,1\n0,0011,1\n1,NA,0\n2,é,1\n",
        "0,1\n0011,True\nNA,False\né,True\n",
        "id,input,output,note\n0,0011,1,x\n1,NA,0,y\n1,é,1,\n",
        "input,output,Accepted\n0011,0,1\nNA,0,0\né,0,1\n",
        "word,label\n['0' '0' '1' '1'],1\n\"[np.str_('N'), 'A']\",0\n[],1\n\"('\\xe9',)\",1\n",
        'word\tlabel\n[0, 0, 1, 1]\t1\n["N","A"]\t0\n["\\u00e9"]\t[True]\n',
        '{"input": "0011", "y": 1}\n{"input": "NA", "y": 0, "note": "x"}\n{"input": "é", "y": 1}',
        "word,label,\n0011,1,a note\nNA,0,\né,1,\n",
        "0011 1\nNA 0\né 1\n",
        "Words\nx,y\n0011,1\n// a comment\nNA,0\né,1\n",
        "word,in the language\n0 0 1 1,1\nN A,0\n,1\né,1\n",
        "word,label\n0^2 1^2,1\nword,label\nNA,0\né,1\n",
        '{"word": "0011", "label": true}\n\n{"Word": ["N","A"], "LABEL":0}\n{"word": "é", "label": "yes"}',
    ],
)
def test_every_form_gives_the_same_rows(saved, text):
    assert rows(read_dataset(saved(text))) == CLEAN


@pytest.mark.parametrize("text", ["0,1\nab,1\nb,0\n", "0\t1\n1\tab\n0\t1\n0\tb\n", "0,1\n,1\nab,1\nb,0\n"])
def test_the_column_numbers_of_a_data_frame_are_no_word(saved, text):
    assert rows(read_dataset(saved(text))) == [(("a", "b"), True), (("b",), False)]


def test_words_that_only_resemble_a_data_frame_stay_words(saved):
    assert rows(read_dataset(saved("x,y\n0,1\n10,0\n"))) == [(("0",), True), (("1", "0"), False)]
    assert rows(read_dataset(saved("(),1\n[],1\n"))) == [(("(", ")"), True), (("[", "]"), True)]
    dataset = read_dataset(saved("['a'],1\n['a,0\n"), tokens=tuple("[]'a"))
    assert rows(dataset) == [(tuple("['a']"), True), (tuple("['a"), False)]


def test_rows_keep_their_lines(saved):
    dataset = read_dataset(saved('Title\nword,label,note\n\nab,1,"two\nlines"\nba,0\n,1\n'))
    assert [example.line for example in dataset.rows] == [4, 6]
    assert dataset.empty_rows == ((7, True),)


def test_a_word_without_spaces_is_split_as_the_other_words_are(saved):
    path = saved("open close,1\nopen,0\n")
    assert rows(read_dataset(path)) == [(("open", "close"), True), (("open",), False)]
    assert rows(read_dataset(saved("open,0\n"), tokens=("close", None))) == [(("open",), False)]


def test_paired_files_find_each_other(saved):
    source, targets = saved("aab\n\nb a\nab\n", "x_src.txt"), saved("001\nno yes\n1", "x_tgt.txt")
    for dataset in (read_dataset(source), read_dataset(targets), *read_data([source, targets])):
        assert [e.labels for e in dataset.rows] == [(False, False, True), (False, True), (True,)]
    assert len(read_data([source, targets])) == 1
    assert rows(read_dataset(saved("ab", "words"), saved("+-", "answers"))) == [(("a", "b"), False)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,label\nab,1\nba,maybe\n", r'data.csv:3: "maybe" is not a label'),
        ("ab,maybe\nba,1\naab,0\n", r'data.csv:1: "maybe" is not a label'),
        ("ab\nba,1\naab,0\n", "data.csv:1: this word has no label"),
        ("word,label\nab,1\na,b,1\n", "data.csv:3: this row has 3 cells"),
        ('label,word\n1,"ab\n0,ba\n', "data.csv:2: a quote opens here"),
        ('label,word\n1,"ab\n0,"ba\n', "data.csv:2: this word goes on past its line"),
        ("word,label\naab,01\n", "data.csv:2: 2 labels for a word of 3 tokens"),
        ("0,1\n1,1\n", "either column could hold the labels"),
        ("ab\nba\n", "no rows of a word and a label"),
        ("ab,1\nba,0\naab,0\nab b,1\n", "data.csv:4: this word is split at its spaces"),
        ('{"word": "ab", "label": 1}\n{"word": "ab"', "data.csv:2: this is not one JSON value"),
        ('{"word": {}, "label": 1}', "data.csv:1: a word is a string or a list"),
        ('{"word": ' + "[" * 100_000, "nested too deeply"),
        ("label,note\n1,good\n0,bad\n", "data.csv:1: this header has no column of words"),
        ("Title\nid,Accepted\n17,1\n18,0\n", "data.csv:2: this header has no column of words"),
        ("0,1\n01,1\n10,0\n", "data.csv:1: 0,1 may be a data frame's header"),
        ("word,rejected\nab,1\nba,0\n", "under rejected, 1 may mean accepted or rejected"),
        ("w,Rejected\nab,1\nba,0\n", "data.csv:1: this header has no column of words"),
        ("input,gold,output\nab,1,0\nba,0,0\n", "gold or output could hold the labels"),
        ("input,target,output\nab,1,0\n", "target or output could hold the labels"),
        ('{"input": "ab", "gold": true, "output": 0}', "gold or output could hold the labels"),
        ('{"word": "a", "label": 1}\n{"word": "b", "output": 0}', "data.csv:2: this word has no label"),
        ('{"word": "a", "label": 1}\n{"label": 0}', "data.csv:2: this row has no word"),
        ("word,note,kind\nab,x,y\n", "no column or key of labels"),
        ("word,label\n['a' 'b' ... 'a'],1\n", "data.csv:2: line 2 starts like a Python list"),
        ("word;label\n('a', 'b');1\n('a', exit());1\n", "data.csv:3: line 2 starts like a Python list"),
        ("word,label,label\nab,1,0\n", "two columns named label"),
        ("ab,1\nba,0\nword,label\naa,1\n", "data.csv:1: this row of data is above the header.*line 3"),
        ("a b,1,near\nword,label,kind\na a,1,near\n", "data.csv:1: this row of data is above the header"),
        ("word,label\n", "has no labelled words"),
        ("word,label\né,1\n".encode("utf-16"), "save it as UTF-8"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_bad_data_names_cause_and_line(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_dataset(saved(text))


def test_a_closed_alphabet_names_the_stray_token(saved):
    for text in ("ab,1\nac,0\n", '{"word": "a", "label": 1}\n{"word": ["c"], "label": 1}'):
        with pytest.raises(InputError, match=r'data.csv:2.*"c" is outside the alphabet'):
            read_dataset(saved(text), tokens=("a", "b"))


def test_paired_files_of_unequal_length_are_refused(saved):
    with pytest.raises(InputError, match=r"has 2 words, but .* has 1 lines"):
        read_dataset(saved("a\nb\n", "s"), saved("1\n", "t"))


def test_contradictions_name_both_lines(saved):
    with pytest.raises(InputError, match="line 3 accepts a b and line 1 rejects it"):
        JointData(read_data(saved("ab,0\nb,1\nab,1\n"))).require_consistent(0)
    files = [saved("word,label\naab,010\n", "one.csv"), saved("ab,0\nb,0\naaa,000\n", "two.csv")]
    with pytest.raises(
        InputError, match=r"line 2 of \S*one.csv accepts a a and line 3 of \S*two.csv rejects"
    ):
        JointData(read_data(files)).require_consistent(0)


def test_limits(saved, monkeypatch):
    with pytest.raises(LimitError, match=f"{parsing.MAX_DATA_TOKENS:,} tokens"):
        read_dataset(saved(f"a^{parsing.MAX_DATA_TOKENS + 1},1\n"))
    with pytest.raises(LimitError, match="lines"):
        read_dataset(saved("\n" * (tables.MAX_TABLE_LINES + 1)))
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 4)
    with pytest.raises(LimitError, match="4 bytes"):
        read_dataset(saved("aab,1"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", "a{1,2}|b\n\n(a;b)*\n"),
        ("list.csv", 'Regex\n"a{1,2}|b"\n(a;b)*\n'),
        ("list.csv", 'Our list\nid,REGEX\n1,"a{1,2}|b"\n2, (a;b)*\n'),
        ("list.tsv", "regex\tnote\na{1,2}|b\tx\n(a;b)*\t\n"),
    ],
)
def test_a_list_keeps_the_separators_inside_its_cells(saved, name, text):
    regexes = RegexList(saved(text, name))
    assert list(map(regexes.pattern, regexes.rows)) == ["a{1,2}|b", "(a;b)*"]


def test_noise_raises_only_our_errors(saved):
    pieces = [
        *'ab01,;\t \n\n"^()[]{}:\\\0',
        "word",
        "label",
        "next",
        "states",
        '{"word":',
        ',"label":',
        "null",
        "0,1\n",
        "('a',",
    ]
    rng, outcomes = random.Random(0), set()
    for _ in range(500):
        try:
            read_dataset(saved("".join(rng.choices(pieces, k=rng.randint(1, 14)))), need_labels=False)
            outcomes.add("read")
        except CraspError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
