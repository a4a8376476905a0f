"""What a data set does not show of its input."""

import json
import random

import pytest

import crasp

import naive
from random_programs import random_task
from support import cli


def spelled(words):
    return ["".join(word) for word in words]


def test_next_tokens_ask_only_for_prefixes_of_accepted_words():
    rows = [("aabb", "11 01 11 10"), ("aabbab", "11 01 11 10 11 10")]
    for source in ("re:(a(ab)*b)+", "next:re:(a(ab)*b)+"):
        spots = crasp.check(source, rows).blind_spots
        assert spelled([spots.common_start, *spots.unseen_starts[:3]]) == ["aabb", "ab", "aaba", "aabbaa"]
        assert (spots.transitions, spots.untaken_transitions) == (4, ())


def test_verdicts_ask_for_every_word_and_transition(tmp_path):
    (tmp_path / "d.csv").write_text("ab,1\nabab,1\naa,0\n")
    found = json.loads(cli("run", "re:(ab)+", "--check", tmp_path / "d.csv", "--json").stdout)
    assert spelled(found["unseen_starts"]) == ["b", "aaa", "aab", "abb", "abaa"]
    assert (found["transitions"], spelled(found["untaken_transitions"])) == (4, ["b"])
    text = cli("run", "re:(ab)+", "--check", tmp_path / "d.csv").stdout
    assert "no row takes 1 of the 4 transitions: the last step of `b`" in text


def test_a_language_that_is_not_regular_has_no_transitions():
    spots = crasp.check("example:majority", [("ab", 0)]).blind_spots
    assert spots.unseen_starts and spots.transitions is spots.untaken_transitions is None


def test_a_domain_may_begin_after_a_separator():
    sample = crasp.sample("task:repeat_copy", lengths="2-6", count=60)
    starts = crasp.check("task:repeat_copy", sample).blind_spots.unseen_starts
    assert [len(word) for word in starts[:2]] == [2, 2] and len({word[-1] for word in starts}) == 1


@pytest.mark.parametrize("seed", range(20))
def test_unseen_starts_are_the_shortest_by_brute_force(seed):
    rng = random.Random(seed)
    program = random_task(rng, closed=True)
    words = [tuple(rng.choices("ab", k=rng.randint(1, 5))) for _ in range(6)]
    audit = crasp.check(program, [{"word": word, "outputs": naive.outputs(program, word)} for word in words])
    seen = {word[:end] for word in words for end in range(6)}
    unseen = [w for w in naive.words("ab", 6) if w not in seen and naive.outputs(program, w)[-1] is not None]
    first = [word for word in unseen if not any(word[:end] in unseen for end in range(len(word)))]
    assert not audit.wrong_labels
    assert [word for word in audit.blind_spots.unseen_starts if len(word) <= 6] == first[:5]
