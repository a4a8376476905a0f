"""Just past a stated limit, the command names that limit within 2 s of CPU and 2 GB of address space."""

import json
import shutil
import struct
import time

import psutil
import pytest

import crasp
from crasp.automata import construction, definability, drawing, mealy
from crasp.automata import glushkov as positions
from crasp.automata.files import arrows
from crasp.automata.positions import search
from crasp.data.files import parsing as examples
from crasp.data.files import tables
from crasp.data.sampling import kinds as sampling
from crasp.data.sampling import request
from crasp.decide.smt import horn
from crasp.lab.probe import probing
from crasp.lab.sweep import grid
from crasp.lab.train import settings
from crasp.learner.evidence import queries
from crasp.logic import builder, formula
from crasp.machine import evaluate, lowering, tracing
from crasp.syntax import equations, meaning, programs, regex, word_files, words
from crasp.tasks import python_tasks
from crasp.tasks.catalogue import lookup
from crasp.transformer.fixed import files, model, numbers, weights
from crasp.transformer.fixed.extraction import extractor
from crasp.translate import diophantine, mona
from crasp.translate import equation_systems as systems
from crasp.translate import rewriting as passes

from support import ROOT, cli, process
from transformer_support import random_model

resource = pytest.importorskip("resource")

SECONDS = 2
BYTES = 2 << 30


def saved(name, make):
    """An argument that is a file, which is made only when its case runs."""

    def write(folder):
        content = make()
        if isinstance(content, model.Transformer):
            content.save(folder / name)
        else:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder / name

    return write


def blank_file(size):
    def write(folder):
        with (folder / "data.csv").open("wb") as file:
            file.truncate(size)
        return folder / "data.csv"

    return write


def empty_arrays(count):
    header = {f"{place}": {"dtype": "I8", "shape": [0], "data_offsets": [0, 0]} for place in range(count)}
    description = {"version": files.VERSION, "kind": "log", "precision": 2, "fraction": 0}
    description |= {"tokens": ["a"], "names": [], "layers": []}
    text = json.dumps({**header, "__metadata__": {"crasp": json.dumps(description)}}).encode()
    return struct.pack("<Q", len(text)) + text


def joined(separator, pattern, count):
    return separator.join(pattern.format(number) for number in range(1, count + 1))


def alphabet(count):
    return "--alphabet", "a," + joined(",", "t{}", count - 1)


DOUBLING = 'x = #"a"\n' + joined("\n", 'x = 2 * x if "t{0}" else x + {0}', 18) + "\nx > 5"
COUNTS = joined(" + ", '{0} * #"t{0}"', 300)
PYTHON_TASK = 'import crasp; task = crasp.PythonTask("ab", bool)'
SAMPLE, TRAIN = ("sample", '"a"'), ("train", '"a"')

CASES = {
    (programs, "MAX_PROGRAM_CHARACTERS"): [
        "info",
        saved("long.cr", lambda: "true".ljust(programs.MAX_PROGRAM_CHARACTERS + 1)),
    ],
    (formula, "MAX_DIGITS"): ["info", f'#"a" > {10**formula.MAX_DIGITS}'],
    (builder, "MAX_AGO"): ["info", f'ago("a", {builder.MAX_AGO + 1})'],
    (meaning, "MAX_WINDOW"): ["info", f"ALPHABET: a\nOut = #<(0,{meaning.MAX_WINDOW}) a = 1"],
    (lowering, "MAX_GUARDED_SUMMANDS"): ["run", DOUBLING, "a"],
    (words, "MAX_POWER_DIGITS"): ["run", '"a"', f"a^{10**words.MAX_POWER_DIGITS}"],
    (word_files, "MAX_WHOLE_LINE"): [
        *("run", '"open"', "--file"),
        saved("words.txt", lambda: "a" * (word_files.MAX_WHOLE_LINE + 1)),
    ],
    (evaluate, "MAX_POSITIONS"): ["run", '"a"', f"a^{evaluate.MAX_POSITIONS + 1}", "--positions"],
    (evaluate, "MAX_POWER_STEPS"): ["run", "#period(1000003, 0) > #period(1000033, 5)", f"a^{10**18}"],
    (evaluate, "MAX_SPELLED_OUT_FOR_READERS"): [
        "run",
        saved("model.safetensors", lambda: crasp.compile("example:majority")),
        f"a^{evaluate.MAX_SPELLED_OUT_FOR_READERS + 2}",
    ],
    (tracing, "MAX_TRACE_CELLS"): [
        *("run", '"a"', "--trace", "--file"),
        saved("words.txt", lambda: "a" * (tracing.MAX_TRACE_CELLS + 1)),
    ],
    (passes, "MAX_RESULT_SIZE"): ["convert", f'#"a" >= {passes.MAX_RESULT_SIZE // 3 + 1}', "--to", "tl"],
    (horn, "MAX_HORN_TERMS"): ["convert", 'ago("a", 100000)', "--to", "smt2", *alphabet(10)],
    (mona, "MAX_MONA_CHARACTERS"): ["convert", f"{COUNTS} >= {10**900}", "--to", "mona"],
    (equations, "MAX_EQUATION_CHARACTERS"): [
        "diophantine",
        "x = 1".ljust(equations.MAX_EQUATION_CHARACTERS + 1),
    ],
    (equations, "MAX_DEGREE"): ["diophantine", f"x^{equations.MAX_DEGREE + 1} = y"],
    (equations, "MAX_TERM_OPERATIONS"): ["diophantine", "(x + y + z + w)^30 = 1"],
    (systems, "MAX_SYSTEM_EQUATIONS"): ["diophantine", joined(" + ", "{0}x{0}", 3400) + " = 1"],
    (diophantine, "MAX_PRODUCTS"): [
        "diophantine",
        joined(" + ", "x{0}*y{0}", diophantine.MAX_PRODUCTS + 1) + " = 1",
    ],
    (regex, "MAX_REGEX_SIZE"): ["info", f"re:a{{{regex.MAX_REGEX_SIZE // 2 + 1}}}"],
    (positions, "MAX_SUBSET_STEPS"): ["info", "re:(a?){3500}"],
    (mealy, "MAX_STATES"): ["convert", f'#"a" >= {mealy.MAX_STATES + 2}', "--to", "dfa"],
    (mealy, "MAX_TRANSITIONS"): ["convert", '#"a" >= 5002', "--to", "dfa", *alphabet(1000)],
    (definability, "MAX_LOOP_COUNTS"): ["define", "re:(a{1600}b{1600})*"],
    (construction, "MAX_PROGRAM_STATES"): ["define", f"re:a{{{construction.MAX_PROGRAM_STATES}}}"],
    (drawing, "MAX_DRAWN_STATES"): ["convert", f"re:a{{{drawing.MAX_DRAWN_STATES - 1}}}", "--to", "svg"],
    (numbers, "MAX_PRECISION"): ["compile", f'#"a" >= {2**30 + 1}', "-o", "model.safetensors"],
    (weights, "MAX_WEIGHTS"): ["compile", joined(" && ", '#"t{}" >= 2', 250), "-o", "model.safetensors"],
    (files, "MAX_ARRAYS"): ["info", saved("model.safetensors", lambda: empty_arrays(files.MAX_ARRAYS + 1))],
    (extractor, "MAX_CLASSES"): [
        "extract",
        saved("m.safetensors", lambda: random_model(0, "log", 14, 8, 8, 2)),
    ],
    (extractor, "MAX_CANDIDATES"): [
        "extract",
        saved("model.safetensors", lambda: random_model(0, "log", 16, 10, 4, 1, tokens="abcdefg")),
    ],
    (sampling, "MAX_SAMPLE_ALPHABET"): [*SAMPLE, *alphabet(sampling.MAX_SAMPLE_ALPHABET + 1)],
    (sampling, "MAX_SAMPLE_LENGTH"): [*SAMPLE, "--lengths", sampling.MAX_SAMPLE_LENGTH + 1],
    (request, "MAX_SAMPLE_WORDS"): [*SAMPLE, "-n", request.MAX_SAMPLE_WORDS + 1],
    (request, "MAX_SAMPLE_TOKENS"): [*SAMPLE, "--lengths", 500, "-n", request.MAX_SAMPLE_TOKENS // 500 + 1],
    (tables, "MAX_TABLE_BYTES"): ["run", '"a"', "--check", blank_file(tables.MAX_TABLE_BYTES + 1)],
    (queries, "MAX_COUNTEREXAMPLE_LENGTH"): [
        "learn",
        "--target",
        f'#"a" > {queries.MAX_COUNTEREXAMPLE_LENGTH}',
    ],
    (tables, "MAX_TABLE_LINES"): [
        *("run", '"a"', "--check"),
        saved("data.csv", lambda: "a,1\n" * (tables.MAX_TABLE_LINES + 1)),
    ],
    (examples, "MAX_DATA_TOKENS"): [
        *("run", '"a"', "--check"),
        saved("data.csv", lambda: f"a^{examples.MAX_DATA_TOKENS + 1},1"),
    ],
    (settings, "MAX_TRAINING_LENGTH"): [*TRAIN, "--length", settings.MAX_TRAINING_LENGTH + 1],
    (settings, "MAX_TRAINING_TOKENS"): [*TRAIN, "--words", settings.MAX_TRAINING_TOKENS // 20 + 1],
    (settings, "MAX_TOKEN_COUNTS"): [*TRAIN, "--words", settings.MAX_TOKEN_COUNTS // 200 + 1, *alphabet(10)],
    (settings, "MAX_PARAMETERS"): [*TRAIN, "--width", 2577],
    (settings, "MAX_ACTIVATIONS"): [*TRAIN, "--layers", 2, "--length", 1231],
    (settings, "MAX_LAYERS"): [*TRAIN, "--layers", settings.MAX_LAYERS + 1],
    (settings, "MAX_TRAINED_BITS"): [*TRAIN, "--bits", settings.MAX_TRAINED_BITS + 1],
    (probing, "MAX_PROBE_LENGTH"): ["probe", '"a"', '"a"', "--max-length", probing.MAX_PROBE_LENGTH + 1],
    (search, "MAX_POSITION_STEPS"): ["define", "re:(a{12}|b{10}|c{7})*", "--positions"],
    (arrows, "MAX_AUTOMATON_CHARACTERS"): [
        "info",
        saved("a.att", lambda: "0".ljust(arrows.MAX_AUTOMATON_CHARACTERS + 1)),
    ],
    (lookup, "MAX_TASK_PARAMETER"): ["info", f"task:blocks(k={lookup.MAX_TASK_PARAMETER + 1})"],
    (python_tasks, "MAX_PYTHON_WORD"): [
        "run",
        lambda folder: f"{saved('t.py', lambda: PYTHON_TASK)(folder)}:task",
        f"a^{python_tasks.MAX_PYTHON_WORD + 1}",
    ],
    (grid, "MAX_BINS"): ["sweep", '"a"', "-o", "results", "--bins", joined(",", "{}", grid.MAX_BINS + 1)],
    (grid, "MAX_SWEEP_RUNS"): [
        *("sweep", '"a"', "-o", "results", "--lengths", joined(",", "{}", 100)),
        *("--seeds", joined(",", "{}", grid.MAX_SWEEP_RUNS // 100 + 1)),
    ],
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))


def cpu_seconds_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@pytest.mark.parametrize(("module", "name"), CASES, ids=[name for _, name in CASES])
def test_refusal_is_clear_and_quick(module, name, tmp_path):
    if module is drawing and not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    arguments = [argument(tmp_path) if callable(argument) else argument for argument in CASES[module, name]]
    before = cpu_seconds_of_children()
    result = process(*arguments, cwd=tmp_path, preexec_fn=cap_memory, timeout=120)
    message = result.stdout + result.stderr
    assert result.returncode in (2, 3)
    assert str(getattr(module, name)) in message.replace(",", "")
    assert cpu_seconds_of_children() - before < SECONDS


def long_config(folder):
    (folder / "config.json").write_text("{}".ljust(10_000_001))
    return ["info", folder]


def many_layers(folder):
    (folder / "config.json").write_text('{"n_layer": 201}')
    return ["info", folder]


def many_tokens(folder):
    from transformers import GPT2Config, GPT2ForTokenClassification

    config = GPT2Config(vocab_size=1002, n_embd=8, n_head=1, n_layer=1, bos_token_id=0, eos_token_id=0)
    GPT2ForTokenClassification(config).save_pretrained(folder)
    return ["diff", folder, "true", "--tokens", joined(",", "t{}", 1002), "--bos", "t1"]


def long_word(_folder):
    return ["run", ROOT / "examples" / "dyck_gpt2", "--tokens", "a,b,bos", "a^20001"]


MODEL_CASES = {
    ("transformer.floating.folders", "MAX_CONFIG_CHARACTERS"): long_config,
    ("transformer.floating.folders", "MAX_CONFIG_LAYERS"): many_layers,
    ("checking.check", "MAX_CHECKED_ALPHABET"): many_tokens,
    ("transformer.floating.model", "MAX_ATTENDED_TOKENS"): long_word,
}


@pytest.mark.parametrize(("module", "name"), MODEL_CASES, ids=[name for _, name in MODEL_CASES])
def test_a_model_is_refused_as_quickly_once_its_libraries_are_loaded(module, name, tmp_path):
    """They alone take more than the 2 s, and can map more than the 2 GB."""
    pytest.importorskip("transformers.models.gpt2.modeling_gpt2")
    limit = getattr(pytest.importorskip(f"crasp.{module}"), name)
    arguments, before = MODEL_CASES[module, name](tmp_path), resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + BYTES, before[1]))
    try:
        start, result = time.thread_time(), cli(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
    assert (result.exit_code, f"{limit:,}" in result.stderr) == (2, True)
    assert time.thread_time() - start < SECONDS
