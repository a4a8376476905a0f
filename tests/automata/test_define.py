import csv
import json
import random
import re
from collections import Counter

import pytest

import crasp
from crasp.automata import construction
from crasp.automata.building import outputs, tracking
from crasp.automata.mealy import Mealy, explore
from crasp.automata.obstacle import find_obstacle
from crasp.automata.prediction import Predictor
from crasp.budget import Budget
from crasp.decide.system.states import reader_of

import naive
from automata_support import as_language, random_regular_program
from random_programs import random_program
from support import REAL, cli, needs_real


def dyck(depth):
    return "re:" + "(a" * depth + "b)*" * depth


@pytest.mark.parametrize(
    ("pattern", "last_token", "end_marker"),
    [
        ("(aa|cd)*", "none", "none"),
        ("(ab|bba)*", "none", "none"),
        ("(cab|a)*", "full", "full"),
        ("(ac|abba)*", "full", "full"),
        ("(a|b)*b", "plus", "none"),
        ("a+b+a+", "plus", "plus"),
        (".*", "plus", "plus"),
        ("∅", "plus", "plus"),
    ],
)
def test_known_languages(pattern, last_token, end_marker):
    for flags, fragment in (([], last_token), (["--end-marker"], end_marker)):
        result = cli("define", f"re:{pattern}", "--json", *flags)
        answer = json.loads(result.stdout)
        assert (answer["fragment"], result.exit_code) == (fragment, fragment == "none")
        assert (answer["program"] is None) == (answer["reason"] is not None) == (fragment == "none")


@pytest.mark.parametrize(("pattern", "size"), [("a*b*", 6), ("(ab)*", 12)])
def test_programs_are_small(pattern, size):
    assert crasp.define(f"re:{pattern}", alphabet="ab").program.measures.size <= size


def test_deep_dyck_has_depth_two():
    measures = crasp.define(dyck(256)).program.measures
    assert measures.depth == 2
    assert measures.size < 45


def test_large_languages_get_proved_programs():
    rng = random.Random(0)
    keywords = {"".join(rng.choices("abcdefghijkl", k=rng.randint(2, 6))) for _ in range(40)}
    program = crasp.define("re:" + "|".join(sorted(keywords))).program
    for word in [*keywords, *(word[::-1] for word in keywords)]:
        assert naive.accepts(program, word) == (word in keywords)
    # Searching the program's states would meet every subset of these tokens.
    assert crasp.define("re:" + "".join(f'"t{n}"*' for n in range(60))).program.measures.size < 2000


def test_components_are_tracked_only_as_needed():
    table = crasp.load("re:a{2000}").reader(("a", None))
    sink = table.targets[0][1]
    analysis = Predictor(table, ("a", None), Budget()).without_positions.analysis
    tracker = tracking.Tracker(analysis, [("a",), (None,)], sink, Budget())
    outputs._output(tracker, sink, 0)
    assert len(tracker.names) < 100


def test_shuffle_of_two_dycks():
    text = 'x = #"a" - #"b"; y = #"c" - #"d"; historically(0 <= x <= 16 && 0 <= y <= 16) && x + y == 0'
    answer = crasp.define(text, alphabet="abcd")
    assert (answer.fragment, answer.states, answer.program.measures.depth) == ("full", 290, 2)


def test_the_end_marker_is_a_new_token_that_ends_each_word():
    answer = crasp.define(r"re:(a\$)*", end_marker=True)
    assert answer.end_marker == "$$"
    for word in naive.words(["a", "$", "$$", "z"], 5):
        expected = word[-1] == "$$" and word[:-1] == ("a", "$") * (len(word) // 2)
        assert naive.accepts(answer.program, word) == expected


def random_table(rng):
    """Mostly short steps forwards and back, and a dead state, so that all three answers are common."""
    size = rng.randint(2, 8)
    rows = [
        tuple(
            rng.choice([size, size, state, state + 1, state + 1, max(0, state - 1), rng.randrange(size)])
            for _ in "abc"
        )
        for state in range(size)
    ]
    verdicts = [tuple(rng.random() < 0.3 for _ in row) for row in rows]
    return Mealy([*rows, (size,) * 3], [*verdicts, (rng.random() < 0.2,) * 3]).minimised(Budget())


def follow(table, state, word):
    steps = []
    for token in word:
        steps.append((state, token, table.accepts[state]["abc".index(token)]))
        state = table.targets[state]["abc".index(token)]
    return state, steps


def test_every_answer_has_sound_evidence(monkeypatch):
    rng, tokens, fragments = random.Random(0), ("a", "b", "c"), Counter()
    for trial in range(300):
        monkeypatch.setattr(tracking, "_MOST_SHARED_FACTS", 160 * (trial % 2))
        table = random_table(rng)
        predictor = Predictor(table, tokens, Budget())
        prediction = predictor.without_positions
        fragments[prediction.fragment] += 1
        if prediction.fragment == "none":
            check_obstacle(table, find_obstacle(predictor, prediction.stall))
            continue
        program = construction.proved_program(predictor, prediction)
        assert (program.measures.fragment == "full") == (prediction.fragment == "full")
        for _ in range(12):
            state, word = 0, []
            for _ in range(16):
                lively = [table.settled(target) is None or 0.05 for target in table.targets[state]]
                word += rng.choices(tokens, lively)
                state = follow(table, state, word[-1])[0]
            assert naive.values(program, word) == [step[2] for step in follow(table, 0, word)[1]]
    assert min(fragments[name] for name in ("plus", "full", "none")) > 12


def check_obstacle(table, obstacle):
    blocks = {state: block for block in obstacle.blocks for state in block}
    first, second = obstacle.states
    assert follow(table, 0, obstacle.u)[0] == first
    assert follow(table, first, obstacle.x)[0] == second
    verdicts = [follow(table, state, obstacle.z)[1][-1][2] for state in (first, second)]
    assert verdicts == [obstacle.uz_accepted, not obstacle.uz_accepted]
    totals = Counter()
    for factor, word in [(-1, obstacle.x), *obstacle.loops]:
        for state, token, _ in follow(table, first, word)[1]:
            totals[blocks[state], token] += factor
    assert not any(totals.values())
    assert all(follow(table, first, loop)[0] == first for _, loop in obstacle.loops)


def test_a_language_that_has_a_program_is_never_called_undefinable():
    rng, seen = random.Random(1), Counter()
    for _ in range(150):
        fragment = rng.choice(["plus", "full"])
        formula = random_program(rng, fragment).output
        level = crasp.count("a") - crasp.count("b")
        if fragment == "full":
            formula &= crasp.historically((level >= -1) & (level <= 2))
        try:
            table = explore(reader_of(crasp.Program(formula), ("a", "b")), 2, Budget(), 300)
        except crasp.LimitError:
            continue
        seen[fragment, Predictor(table, ("a", "b"), Budget()).without_positions.fragment] += 1
    assert set(seen) == {("plus", "plus"), ("full", "plus"), ("full", "full")}


def test_a_wrong_program_does_not_pass_the_check(monkeypatch):
    wrong = crasp.parse('d = #"a" - #"b"; historically(0 <= d <= 299) && d == 0')
    monkeypatch.setattr(
        construction, "tracking_draft", lambda analysis, *_: outputs.Draft([wrong.output], {}, analysis.table)
    )
    answer = crasp.define(dyck(300), alphabet="ab")
    assert answer.program is None and "could not be proved" in answer.reason


def test_limits_and_time_outs_are_unknown_or_leave_out_the_program():
    result = cli("define", "example:majority", "--json")
    assert (result.exit_code, json.loads(result.stdout)["fragment"]) == (3, "unknown")
    assert "time limit" in crasp.define("example:dyck_4", timeout=1e-9).reason
    answer = crasp.define("re:a{10001}")
    assert (answer.fragment, answer.program, answer.is_unfinished) == ("plus", None, True)


def test_a_plus_program_with_too_many_states_is_its_own_definition():
    program = crasp.parse('#"a" >= 1000000000')
    assert crasp.define(program).program == program


def test_a_program_that_is_its_own_definition_declares_the_chosen_alphabet():
    answer = crasp.define('alphabet "a"; #"a" >= 1000000000', alphabet="ab", timeout=1e-9)
    assert answer.program.alphabet == ("a", "b")


def test_the_program_is_written_to_a_file(tmp_path):
    assert cli("define", "re:(ab)*c", "-o", tmp_path / "p.cr").exit_code == 0
    assert cli("diff", tmp_path / "p.cr", "re:c|a(ba)*bc").exit_code == 0


def test_regexes_in_questions():
    assert crasp.diff("example:dyck_4", dyck(4)).verdict == "equivalent"
    answer = crasp.diff("example:dyck", dyck(40))
    assert (answer.witness.length, answer.shortest) == (82, True)
    assert crasp.diff("re:(aa)*", '"a" && period(2, 1) && historically("a")').verdict == "equivalent"
    assert crasp.diff(dyck(3), "example:dyck", subset=True).verdict == "included"
    with pytest.raises(crasp.UnsupportedError, match="No count tells"):
        crasp.load("re:(b*ab*a)*").as_program(("a", "b"), Budget())


def test_the_depth_that_is_needed_is_never_more_than_a_program_has():
    rng, seen = random.Random(2), Counter()
    for _ in range(200):
        program = rng.choice([random_program(rng, "plus"), random_program(rng), random_regular_program(rng)])
        try:
            table = explore(reader_of(program, ("a", "b")), 2, Budget(), 25)
        except crasp.LimitError:
            continue
        answer = crasp.define(as_language(table), positions=True)
        if (answer.fragment == "extended") == (program.measures.fragment == "extended"):
            assert answer.depth_at_least <= program.measures.depth
        if answer.fragment != "extended" and answer.depth_at_least < 2:
            assert answer.depth_is_least and answer.program.measures.depth == answer.least_depth
        seen[answer.fragment == "extended", answer.depth_at_least] += 1
    assert len(seen) == 6


@pytest.mark.parametrize(
    ("source", "needed", "known"),
    [
        ("re:.*b", 0, 0),
        ("re:a+b*|b+a*", 2, 2),
        ("re:(b*a){3}b* ∩ (a*b){2}.*", 1, 1),
        ("re:a+b+a+", 2, 3),
        ("re:(aa)*", 1, 1),
        ("re:(..)*", 0, 0),
        ("re:¬(.*aaa.*)", 2, 2),
    ],
)
def test_least_depths(source, needed, known):
    answer = crasp.define(source, alphabet="ab", positions=True)
    assert (answer.depth_at_least, answer.least_depth, answer.program.measures.depth) == (
        needed,
        known,
        known,
    )
    assert answer.to_json()["depth_is_least"] == (needed == known)


@needs_real
def test_published_dyck_program():
    assert cli("diff", REAL / "programs" / "D4.crasp", "re:(a(a(a(ab)*b)*b)*b)*").exit_code == 0


@needs_real
@pytest.mark.parametrize("convention", ["last_token", "end_marker"])
def test_published_labels(convention):
    with (REAL / "regexes.csv").open() as file:
        rows = list(csv.DictReader(file))
    is_marked = convention == "end_marker"
    result = cli("define", REAL / "regexes.csv", "--json", "--classify", *["--end-marker"] * is_marked)
    assert [row["fragment"] for row in json.loads(result.stdout)["rows"]] == [row[convention] for row in rows]
    # The benchmark proves every program; a sample keeps the tests quick.
    for row in [row for row in rows if row[convention] != "none"][::8]:
        program = crasp.define(f"re:{row['regex']}", alphabet=row["alphabet"], end_marker=is_marked).program
        for word in naive.words(row["alphabet"], 3):
            expected = bool(re.fullmatch(row["regex"], "".join(word)))
            assert naive.accepts(program, word + ("$",) * is_marked) == expected


@pytest.mark.parametrize(("pattern", "kind"), [("a+b+", "fixed"), ("(ab)*", "log")])
def test_a_definable_regex_compiles(pattern, kind):
    model = crasp.compile(f"re:{pattern}", kind=kind, alphabet="ab")
    assert crasp.diff(model, f"re:{pattern}").verdict == "equivalent"
    assert crasp.diff(model, f"re:{pattern}|bbab").witness.length == 4


def test_a_definable_regex_has_a_training_length():
    program = crasp.define("re:a*b*", alphabet="ab").program
    assert crasp.bound("re:a*b*", alphabet="ab").lower == crasp.bound(program).lower == 3
