"""Probing against tasks with outputs and a domain, and probing language models."""

import json
import random
from itertools import product

import numpy as np
import pytest

import crasp
from crasp.budget import Budget
from crasp.checking.climbing import Climber
from crasp.machine.lowered_tasks import as_task
from crasp.tasks.python_tasks import PythonTask

import naive
from random_programs import random_task, small_task_change
from support import cli

torch = pytest.importorskip("torch")

NEXT = """alphabet "a" "b"
d = #"a" - #"b"
domain historically(d >= 0)
output "a" = true
output "b" = d > 0
output "end" = d == 0
"""
ANSWER = """alphabet "0" "1" "sep"
domain "sep" && #"sep" == 1 && #"0" != #"1"
output "0" = #"0" > #"1"
output "1" = #"1" > #"0"
"""


def test_the_shortest_failure_of_a_task_is_that_of_brute_force():
    rng, failures = random.Random(0), 0
    for _ in range(60):
        task = random_task(rng, "extended", outputs=2)
        model = small_task_change(rng, task)
        tokens = crasp.info(task).alphabet if task.alphabet else ("a", "b", "c")
        pairs = (
            (word, naive.outputs(model, word)[-1], naive.outputs(task, word)[-1])
            for word in naive.words(tokens, 4)
        )
        first = next((len(word) for word, x, y in pairs if None not in (x, y) and x != y), None)
        probe = crasp.probe(model, task, max_length=4, alphabet=tokens)
        assert (probe.witness and probe.witness.length, probe.method) == (first, "exhaustive")
        if first:
            word = list(probe.witness)
            assert (probe.left, probe.right) == (
                naive.outputs(model, word)[-1],
                naive.outputs(task, word)[-1],
            )
            failures += 1
    assert failures >= 10


def test_a_function_names_all_outputs_or_one():
    def depth(word):
        return min(word.count("a"), 30) - word.count("b")

    probe = crasp.probe(lambda word: {"a", "b" if depth(word) > 0 else "end"}, NEXT)
    assert (probe.witness.length, probe.left, probe.right) == (61, ["a", "end"], ["a", "b"])
    assert "The model gives {a, end}, the task {a, b}." in str(probe)
    assert crasp.probe(lambda word: "a", NEXT, max_length=12).verdict == "agrees"
    assert str(crasp.probe(lambda word: "b", NEXT).witness) == "a b"
    with pytest.raises(crasp.InputError, match="must return one of"):
        crasp.probe(lambda word: True, NEXT)


def test_within_narrows_the_words_and_the_listing_follows_it():
    options = "example:dyck_4", "example:dyck", "--json", "--max-length", 40, "--within"
    assert cli("probe", *options, "re:(ab|aabb)*").exit_code == 0
    answer = json.loads(cli("probe", *options, "re:a*b*").stdout)
    assert (answer["witness"]["length"], answer["shortest"], answer["left"]) == (10, True, None)


def test_one_output_keeps_its_domain():
    arguments = "probe", '#"a" > #"b"', NEXT, "--max-length", 10, "--output"
    assert cli(*arguments, "b").exit_code == 0
    assert "different: a\n" in cli(*arguments, "end").stdout


def test_a_wrong_answer_is_found_where_few_words_are_in_the_domain():
    def copies(word):
        """It loses its place in inputs of more than 20 tokens."""
        given, said = word[: word.index("sep")], len(word) - word.index("sep") - 1
        return [*given, "end"][min(said, 20)]

    probe = crasp.probe(copies, "task:repeat_copy")
    assert (probe.witness.length, probe.right) == (43, ["end"])


class Answering(torch.nn.Module):
    """A language model over 0, 1, sep, bos and eos, whose belief in 1 grows with the length."""

    def forward(self, ids):
        assert (ids[:, 0] == 3).all()
        lead = (ids == 1).cumsum(1) - (ids == 0).cumsum(1) + torch.arange(ids.shape[1]) / 59.5
        ruled_out = torch.full_like(lead, -torch.inf)
        return torch.stack([-lead, lead, ruled_out, ruled_out, ruled_out], -1), None


def test_a_language_model_is_read_by_its_tokens():
    probe = crasp.probe(Answering(), ANSWER, tokens=["0", "1", "sep", "bos", "eos"], bos="bos")
    assert (probe.witness.length, probe.left, probe.right, probe.model_accepts) == (60, ["1"], ["0"], None)
    assert crasp.probe(Answering(), ANSWER, tokens="0,1,sep,<bos>,eos", max_length=9).verdict == "agrees"
    assert crasp.probe(Answering(), ANSWER, bos=3, max_length=9).verdict == "agrees"


def test_logits_as_sets():
    class Flags(torch.nn.Module):
        def forward(self, ids):
            depth = (1 - 2 * ids).cumsum(1)
            return torch.stack([20.5 - depth, depth - 0.5, 0.5 - depth], -1)

    probe = crasp.probe(Flags(), NEXT, read="sets")
    assert (str(probe.witness), probe.left, probe.right) == ("a^21", ["b"], ["a", "b"])
    assert crasp.probe(Flags(), NEXT, max_length=12).verdict == "agrees"


class Tabled(torch.nn.Module):
    """It has 32 positions, and is wrong from `wrong_from` on."""

    def __init__(self, wrong_from):
        super().__init__()
        self.wrong_from, self.places = wrong_from, torch.nn.Embedding(32, 1)

    def forward(self, ids):
        self.places(torch.arange(ids.shape[1]))
        return (ids == 0).sum(1) - 4.5 - int(ids.shape[1] >= self.wrong_from)


@pytest.mark.parametrize("counts_only", [False, True])
def test_a_model_that_runs_out_of_positions_keeps_its_result(counts_only):
    probe = crasp.probe(Tabled(99), "example:at_least_5", counts_only=counts_only)
    assert (probe.verdict, probe.none_up_to) == ("unknown", 32 if counts_only else 12)
    assert "IndexError on a word of length 33" in probe.reason
    assert crasp.probe(Tabled(32), "example:at_least_5", counts_only=counts_only).witness.length == 32


def gpt2(head, **options):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    shape = {
        "vocab_size": 3,
        "n_embd": 8,
        "n_layer": 1,
        "n_head": 1,
        "n_positions": 9,
        "initializer_range": 1.0,
    }
    config = transformers.GPT2Config(**shape, bos_token_id=2, eos_token_id=2, **options)
    return getattr(transformers, f"GPT2{head}")(config).eval()


def test_a_classifier_without_a_pad_id_is_read_as_its_library_reads_it(tmp_path):
    model = gpt2("ForSequenceClassification")

    def function(start):
        return lambda word: bool(model(torch.tensor([[*start, *map("ab".index, word)]])).logits.argmax())

    model.save_pretrained(tmp_path)
    for subject, tokens, start in (model, None, [2]), (model, "a,b,bos", [2]), (tmp_path, "a,b,bos", [2]):
        same = PythonTask(["a", "b"], function(start))
        probe = crasp.probe(subject, same, tokens=tokens, max_length=6)
        assert (probe.verdict, model.config.pad_token_id) == ("agrees", None)
        found = crasp.probe(subject, "example:majority", tokens=tokens).witness
        assert found.length == crasp.probe(function(start), "example:majority").witness.length
    with pytest.raises(crasp.InputError, match="for padding"):
        crasp.probe(gpt2("ForSequenceClassification", pad_token_id=0), "example:majority")


def test_the_command_takes_a_folder_and_stops_at_its_last_position(tmp_path):
    gpt2("LMHeadModel").save_pretrained(tmp_path)
    anything = 'alphabet "a" "b"; output "a" = true; output "b" = true; output "end" = true'
    answer = json.loads(cli("probe", tmp_path, anything, "--tokens", "a,b,bos", "--json").stdout)
    assert (answer["verdict"], answer["max_length"]) == ("agrees", 8)
    answer = json.loads(
        cli("probe", tmp_path, NEXT, "--tokens", "a,b,bos", "--read", "sets", "--json").stdout
    )
    assert answer["left"] != answer["right"] == naive.outputs(crasp.parse(NEXT), answer_word(answer))[-1]
    assert "--tokens" in cli("probe", tmp_path, NEXT).stderr


def answer_word(answer):
    return [token for block, repeats in answer["witness"]["runs"] for token in block * repeats]


@pytest.mark.parametrize("seed", range(3))
def test_the_climber_follows_the_margin_to_a_word_that_chance_would_miss(seed):
    """Only a^20 b^20 (a b)^5 and its continuations fail, and the margin counts the tokens that differ."""
    task, aim = as_task(crasp.parse(NEXT)), np.array([0] * 20 + [1] * 20 + [0, 1] * 5 + [2] * 50)

    def margins(codes, labels):
        return 49.5 - (codes == aim[: codes.shape[1]]).cumsum(1)

    climber = Climber(task, task.alphabet, margins, 100, Budget(600), seed=seed)
    list(climber.steps(4))
    assert climber.failure == tuple(aim[:50])
    assert [climber.worst[length].margin for length in (10, 49, 50)] == [39.5, 0.5, -0.5]


def test_growth_lengthens_the_climbs_only_once_there_is_a_failure():
    task = as_task(crasp.load("example:majority"))

    def batches(first_failure, growth):
        def margins(codes, labels):
            return np.broadcast_to(first_failure - 1.0 - np.arange(codes.shape[1]), codes.shape)

        return len(list(Climber(task, task.alphabet, margins, 20, Budget(600)).steps(growth=growth)))

    assert batches(10, 3) > 4 * batches(10, 1)
    assert batches(30, 3) == batches(30, 1)


def test_the_climber_keeps_only_confirmed_failures_and_takes_added_words():
    task, rare = as_task(crasp.load("example:majority")), tuple(random.Random(0).choices((0, 1), k=40))

    def margins(codes, labels):
        ends = product(range(len(codes)), (7, 39))
        found = np.ones(codes.shape)
        for row, end in ends:
            found[row, end : end + 1] -= 2 * (tuple(codes[row, : end + 1]) == rare[: end + 1])
        return found

    climber = Climber(task, task.alphabet, margins, 60, Budget(600), confirms=lambda word: len(word) > 8)
    climber.add([rare])
    list(climber.steps(1))
    assert climber.failure == rare
