"""Every method proves exactly what brute force through the model's own library finds."""

import multiprocessing

import pytest

from crasp.checking import check
from crasp.checking.counts.listing import run_all_counts
from crasp.checking.counts.proving import prove_counts
from crasp.checking.evidence import Evidence
from crasp.checking.paths import boxes, lengths, proving

from floating_support import (
    DOMAINS,
    SHAPES,
    Shape,
    Subject,
    check_against_brute_force,
    question_about,
    run_alone,
    torch,
)


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: "-".join(map(str, shape)))
def test_every_shape(shape):
    check_against_brute_force(shape, SHAPES.index(shape), 9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [Shape("gpt2", "none", 2), Shape("llama", "rotary", 1)], ids=str)
@pytest.mark.parametrize(
    ("uneven", "most_boxes"), [(0, 200), (1e300, 200), (4, 1)], ids=["alone", "together", "split"]
)
def test_each_way_through_the_paths(monkeypatch, shape, seed, uneven, most_boxes):
    monkeypatch.setattr(proving, "_UNEVEN", uneven)
    monkeypatch.setattr(boxes, "_MOST_BOXES", most_boxes)
    check_against_brute_force(shape, 100 + seed, 8)


@pytest.mark.parametrize("seed", range(4))
def test_lengths_in_processes_of_their_own(monkeypatch, seed):
    monkeypatch.setattr(lengths, "_SECONDS_BEFORE_FORKING", -1)
    monkeypatch.setattr(check, "_FEW_WORDS", 0)
    monkeypatch.setattr(check, "usable_cores", lambda: 2)
    check_against_brute_force(Shape("gpt2", "none", 2), 200 + seed, 9)
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("seed", range(8))
def test_boxes_of_counts_equal_the_list_of_counts(seed):
    subject = Subject(Shape(["gpt2", "llama", "neox", "encoder"][seed % 4], "none", 1), seed)
    task = f'domain {DOMAINS[seed % 4]}\noutput "x" = true'
    evidence = Evidence()
    with torch.no_grad():
        subject.head.bias[-1] += 50
        list(run_all_counts(question_about(subject.loaded(), task, 60), evidence))
        subject.head.bias[-1] += 1e-6 - min(evidence.worst.values())
    model = subject.loaded()
    listed = run_alone(run_all_counts, question_about(model, task, 150))
    assert listed[1] >= 60
    assert run_alone(prove_counts, question_about(model, task, 150)) == listed
    # With room to spare there is a proof for every length, and without any limit none that passes a failure.
    evidence = Evidence()
    if listed[0]:
        list(prove_counts(question_about(model, task, None), evidence))
        assert (evidence.word.length, evidence.is_empty) == (listed[0], False)
    with torch.no_grad():
        subject.head.bias[-1] += 20
    list(prove_counts(question_about(subject.loaded(), task, None), evidence := Evidence()))
    assert evidence.is_empty
