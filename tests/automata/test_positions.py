import csv
import json
import random
import re
from collections import Counter
from functools import reduce

import pytest

import crasp
from crasp.automata.breadth_first import BreadthFirst
from crasp.automata.mealy import Mealy, explore
from crasp.automata.positions import search
from crasp.automata.prediction import Predictor
from crasp.budget import Budget
from crasp.decide.system.states import reader_of
from crasp.logic.words import Word

import naive
from automata_support import as_language, has_both_answers, random_automaton, random_regular_program
from random_programs import random_program
from support import REAL, cli, needs_real

NEED_POSITIONS = ["aa_star", "aaaa_star", "abab_star", "tomita_4"]
NEVER = ["tomita_3", "tomita_5", "tomita_6", "zero_then_twos", "flip_flop"]
OTHERS = ["tomita_1", "tomita_2", "tomita_7", "dyck_2", "dyck_3", "dyck_4", "dyck_12", "abcde", "ab_d_bc"]


@pytest.mark.parametrize("name", NEED_POSITIONS + NEVER + OTHERS)
@pytest.mark.parametrize("prefix", ["task:", "next:task:"])
def test_the_languages_of_huang_et_al(prefix, name):
    answer = crasp.define(prefix + name)
    expected = ["extended"] if name in NEED_POSITIONS else ["none"] if name in NEVER else ["plus", "full"]
    assert answer.with_positions in expected
    assert (answer.fragment == "none") == (name not in OTHERS)
    answer = crasp.define(prefix + name, positions=True)
    assert (answer.program is None) == (answer.obstacle is not None) == (name in NEVER)


def test_the_command():
    assert cli("define", "re:(aa)*").stdout.endswith(
        "With positions it is definable: --positions gives the program.\n"
    )
    result = cli("define", "re:(aa)*", "--positions", "--json")
    answer = json.loads(result.stdout)
    assert (result.exit_code, answer["fragment"], answer["window"], answer["period"]) == (0, "extended", 0, 2)
    assert answer["program"] == 'historically("a") && period(2, 1)\n'
    result = cli("define", "re:(b*ab*a)*b*", "--positions")
    assert result.exit_code == 1
    assert "[a b^N] counts like a sum of loops at state 0: 1/2·[a b^N a b^N]" in result.stdout


def test_lists_and_the_end_marker(tmp_path):
    (tmp_path / "r.txt").write_text("(a|b)*b\n(ab)*\n(b*ab*a)*b*\n")
    rows = crasp.define_file(tmp_path / "r.txt", positions=True, end_marker=True, alphabet="ab").rows
    assert [row.outcome for row in rows] == ["extended", "full", "none"]
    for word in naive.words("ab$", 5):
        assert naive.accepts(rows[0].definition.program, word) == bool(
            re.fullmatch(r"[ab]*b\$", "".join(word))
        )
    assert "(with positions: none)" in cli("define", tmp_path / "r.txt").stdout


@pytest.mark.parametrize(
    ("pattern", "size"), [("(a|b)*a(a|b){12}", 11), ("(a{360})*", 31), (".*haystack", 40), (".*a{40}", 320)]
)
def test_long_windows_and_periods(pattern, size):
    measures = crasp.define(f"re:{pattern}", positions=True).program.measures
    assert measures.size <= size and measures.depth == 1


def end_of(table, state, word):
    return reduce(lambda here, token: table.targets[here]["abc".index(token)], word, state)


def test_random_automata_get_one_answer_and_sound_evidence():
    rng, fragments = random.Random(0), Counter()
    for _ in range(200):
        table = random_automaton(rng, 8)
        answer = crasp.define(as_language(table), positions=True)
        fragments[answer.fragment] += 1
        assert not answer.is_unfinished and not has_both_answers(table, 30_000)
        if answer.fragment == "none":
            check_padded_obstacle(table, answer.obstacle)
        for _ in range(8 * (answer.fragment == "extended")):
            state, word, verdicts = 0, [], []
            for _ in range(14):
                lively = [table.settled(target) is None or 0.05 for target in table.targets[state]]
                word += rng.choices("abc"[: table.width], lively)
                state, verdict = table.step(state, "abc".index(word[-1]))
                verdicts.append(verdict)
            assert naive.values(answer.program, word) == verdicts
    assert min(fragments["extended"], fragments["none"]) > 25


def check_padded_obstacle(table, obstacle):
    first, second = obstacle.states
    u, x, *loops = ([token for word, pad in row for token in [*word, *[*pad] * 9]] for row in obstacle.pieces)
    assert end_of(table, 0, u) == end_of(table, 0, obstacle.u) == first
    assert end_of(table, first, x) == end_of(table, first, obstacle.x) == second
    assert all(end_of(table, first, loop) == first for loop in loops)
    verdicts = [crasp.run(as_language(table), "".join([*start, *obstacle.z])) for start in (u, u + x)]
    assert verdicts == [obstacle.uz_accepted, not obstacle.uz_accepted]
    totals = Counter()
    for factor, row in zip([-1, *(factor for factor, _ in obstacle.loops)], obstacle.pieces[1:], strict=True):
        for word, pad in row:
            assert word.length % pad.length == 0
            totals[str(word), str(pad)] += factor
    assert not any(totals.values())


def test_a_language_that_has_an_extended_program_is_never_called_undefinable():
    rng, seen = random.Random(1), Counter()
    for _ in range(200):
        program = random_regular_program(rng)
        try:
            table = explore(reader_of(program, ("a", "b")), 2, Budget(), 200)
        except crasp.LimitError:
            continue
        seen[Predictor(table, ("a", "b"), Budget()).with_positions.fragment] += 1
    assert set(seen) == {"plus", "full", "extended"} and seen["extended"] > 30


@pytest.mark.parametrize("fragment", ["full", "extended"])
def test_no_program_tells_apart_the_words_of_the_argument(fragment):
    """The manual's proof: every program has one verdict on u g^n z and u g^n x z, though not with n = 0."""
    rng, told_apart_unpumped = random.Random(2), 0
    for _ in range(60):
        table = random_automaton(rng, 5)
        predictor = Predictor(table, tuple("abc"[: table.width]), Budget())
        stall = (predictor.with_positions if fragment == "extended" else predictor.without_positions).stall
        if stall is None:
            continue
        first, second = next(stall.pairs())
        trees = {state: BreadthFirst(state, stall.steps.targets.__getitem__) for state in stall.blocks}

        def spelled(path, stall=stall, state=first, columns=predictor.columns):
            codes = []
            for code in path:
                word, pad = stall.pieces[state][code] if stall.pieces else ([code], [])
                # The random programs' moduli divide 6.
                codes += word + pad * (12 - len(word) // len(pad)) if pad else word
                state = stall.steps.targets[state][code]
            return tuple(columns[code][0] for code in codes)

        steps = [(s, code, t) for s in trees for code, t in enumerate(stall.steps.targets[s]) if t in trees]
        if len(steps) > 10:
            continue
        loops = [[*trees[first].path(s), code, *trees[t].path(first)] for s, code, t in steps]
        g = spelled([code for loop in loops for code in loop * rng.randint(1, 9)])
        x = spelled(trees[first].path(second))
        for _ in range(3):
            formula = (
                random_regular_program(rng) if fragment == "extended" else random_program(rng, fragment)
            ).output
            program, z = crasp.Program(formula), tuple(rng.choices("ab", k=rng.randint(1, 3)))
            pumped, unpumped = (
                {crasp.run(program, Word.from_runs([(g, n), (x, times), (z, 1)])) for times in (0, 1)}
                for n in (12, 0)
            )
            assert len(pumped) == 1, (table, program)
            told_apart_unpumped += len(unpumped) == 2
    assert told_apart_unpumped > 3


def test_evidence_that_needs_two_pads():
    rows = [(1, 2, 3), (1, 1, 1), (3, 1, 0), (1, 4, 4), (3, 5, 1), (2, 3, 1)]
    table = Mealy(rows, [tuple(target in (0, 3) for target in row) for row in rows]).minimised(Budget())
    obstacle = crasp.define(as_language(table), positions=True).obstacle
    check_padded_obstacle(table, obstacle)
    assert len({str(pad) for row in obstacle.pieces for _, pad in row}) > 1


def test_a_search_that_is_cut_off_is_unknown(monkeypatch):
    monkeypatch.setattr(search, "MAX_POSITION_STEPS", 1)
    answer = crasp.define("re:(aa)*")
    assert (answer.fragment, answer.with_positions, answer.is_unfinished) == ("none", "unknown", False)
    assert cli("define", "re:(aa)*", "--positions").exit_code == 3


def test_other_commands_get_the_extended_program():
    assert "period(2, 1)" in cli("convert", "re:(aa)*", "--to", "cr").stdout


@needs_real
def test_published_labels():
    with (REAL / "regexes_positions.csv").open() as file:
        rows = list(csv.DictReader(file))
    answers = crasp.define_file(REAL / "regexes_positions.csv", positions=True, classify=True).rows
    assert [answer.outcome for answer in answers] == [row["with_positions"] or "extended" for row in rows]
    # The benchmark proves every program; those without a label are the hardest.
    for row in [row for row in rows if not row["with_positions"]]:
        program = crasp.define(f"re:{row['regex']}", alphabet=row["alphabet"], positions=True).program
        for word in naive.words(row["alphabet"], 3):
            assert naive.accepts(program, word) == bool(re.fullmatch(row["regex"], "".join(word)))
    tomita = crasp.define(REAL / "automata" / "tomita_3.dot")
    assert (tomita.fragment, tomita.with_positions, tomita.period) == ("none", "extended", 2)
