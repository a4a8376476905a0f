import random

import pytest
from automata.fa.dfa import DFA
from automata.fa.nfa import NFA

import crasp
from crasp.automata.files.att import read_att
from crasp.automata.files.dot import read_dot
from crasp.machine.lowered_tasks import as_task

from support import REAL, needs_real

AALPY = """digraph "learned" {
s0 [label=s0, shape=doublecircle];
s1 [label="s1"];
s0 -> s1  [label=x];
s1 -> s0  [label="y"];
__start0 [label="", shape=none];
__start0 -> s0  [label=""];
}"""
LEARNLIB = """digraph g {

\ts0 [shape="doublecircle" label="0"];
\ts1 [shape="circle" label="1"];
\ts0 -> s1 [label="x"];
\ts1 -> s0 [label="y"];

__start0 [label="" shape="none" width="0" height="0"];
__start0 -> s0;

}
"""
BY_HAND = """/* pairs */ strict DiGraph {
  rankdir=LR; node [shape = doublecircle]; even, "also even"
  node [shape = circle]
  in [shape=point]  // the start
  in -> even
  subgraph cluster_a { edge [label=<x>]; {even "also even"} -> odd:w }
  odd -> "also " + "even" [label = "y"] [color=red]
}"""


def read(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    return (read_att if name.endswith(".att") else read_dot)(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.att", "0\t1\tx\tx\n1\t0\ty\ty\n0\n"),
        ("a.att", "\ufeff\r\n7 1 x\r\n\r\n1  7 y \r\n7\r\n"),
        ("a.att", "0 1 x x 0.5\n1 2 y y 1e-3\n2 0 <eps> <eps>\n0 0.0\n1 Infinity\n"),
        ("a.att", "0\n0 1 x 1.5\n1 0 y\n"),
        ("a.att", "0 1 x\n1 2 y\n2 3 eps\n3 0 λ\n0\n"),
        ("a.dot", AALPY),
        ("a.dot", AALPY.replace("label=x", 'label="{x, x}"')),
        ("a.dot", "\ufeff" + LEARNLIB.replace("\n", "\r\n")),
        ("a.dot", BY_HAND),
    ],
)
def test_files_as_tools_and_people_write_them(tmp_path, name, text):
    language = read(tmp_path, name, text)
    assert (language.alphabet, language.matches_empty) == (("x", "y"), True)
    assert crasp.diff(language, "re:(xy)*").verdict == "equivalent"


def test_nondeterministic_files_agree_with_automata_lib(tmp_path):
    rng = random.Random(0)
    for _ in range(60):
        arrows = [(0, 1, "a"), (1, 2, "b")]
        arrows += [(rng.randrange(5), rng.randrange(5), rng.choice("aabbε")) for _ in range(7)]
        finals, transitions = rng.sample(range(5), 2), {state: {} for state in range(5)}
        for source, target, token in arrows:
            transitions[source].setdefault(token.strip("ε"), set()).add(target)
        nfa = NFA(
            states=set(range(5)),
            input_symbols={"a", "b"},
            transitions=transitions,
            initial_state=0,
            final_states=set(finals),
        )
        att = "".join(f"{s} {t} {token}\n" for s, t, token in arrows) + "\n".join(map(str, finals))
        dot = "".join(f"{s} -> {t} [label={token}];" for s, t, token in arrows)
        dot += "".join(f"{state} [shape=doublecircle];" for state in finals)
        assert crasp.to_dfa(read(tmp_path, "a.att", att)) == DFA.from_nfa(nfa)
        assert crasp.to_dfa(read(tmp_path, "a.dot", f"digraph {{ start -> 0; {dot} }}")) == DFA.from_nfa(nfa)


def test_our_own_drawings_read_back(tmp_path):
    rng = random.Random(1)
    odd = [*'(),"\\ \nε&é', "&amp;", "a, b", "all but x", "<other>", "\\n", "f(x)", "x" * 20_000, " y"]
    odd += ["a|b", "{a", "b}", "Σ", "eps"]
    for trial in range(60):
        tokens = rng.sample([*odd, *map(str, range(trial * 2))], rng.randint(1, 10 + trial))

        def some(tokens=tokens):
            chosen = rng.sample(tokens, rng.randint(1, len(tokens)))
            return (
                "["
                + " ".join(
                    '"' + "".join(f"\\u{ord(c):04x}" if c != "x" else c for c in t) + '"' for t in chosen
                )
                + "]"
            )

        language = crasp.load(f"re:({some()}{some()}|.{{{trial % 15}}})*" if trial else "re:∅")
        alphabet = tokens if trial % 2 else None
        back = read(tmp_path, "a.dot", crasp.convert(language, "dot", alphabet=alphabet).text)
        assert (back.alphabet, back.matches_empty) == (alphabet and tuple(alphabet), language.matches_empty)
        assert crasp.diff(back, language).verdict == "equivalent"


@pytest.mark.parametrize(
    "source",
    [
        "next:re:(ab)*",
        "next:re:(a.){14}",
        "next:task:tomita_3",
        "task:sort(tokens=4)",
        'domain historically(!"c"); "a"',
        'output x = "a"; output "y, z" = previously("b")',
    ],
)
def test_drawings_of_tasks_read_back(tmp_path, source):
    back = read(tmp_path, "a.dot", crasp.convert(source, "dot").text)
    before, after = crasp.info(source).to_json(), crasp.info(back).to_json()
    assert (after["alphabet"], after["outputs"]) == (before["alphabet"], before["outputs"])
    assert crasp.diff(back, source).verdict == "equivalent"
    assert crasp.diff(back.domain(), as_task(crasp.load(source)).domain()).verdict == "equivalent"


def test_commas_part_tokens_unless_they_are_inside_one(tmp_path):
    labels = ["a,b", "c, d\\ne", "(0, 1)", ","]
    arrows = "".join(f'0 -> 0 [label="{label}"];' for label in labels)
    language = read(tmp_path, "a.dot", f"digraph {{ __start0 -> 0; 0 [shape=doublecircle]; {arrows} }}")
    assert set(language.alphabet) == {*"abcde,", "(0, 1)"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.att", "0 1 a b\n1\n", "a.att:1: this arrow reads a and writes b"),
        ("a.att", "0 1 1 1\n1 0 1 0\n1\n", "a.att:2: this arrow reads 1 and writes 0"),
        ("a.att", "0 1 a\nthe end\n", "a.att:2: expected an arrow"),
        ("a.att", "0,1,a\n1\n", "a.att:1: expected an arrow"),
        ("a.att", "0 1 97 97\n1 0 0 0\n1\n", "symbol table"),
        ("a.att", "", "no arrow"),
        ("a.att", "0 1 a\n1 0 b\n", "no accepting state"),
        ("a.att", "0 1 @P.CASE.NOM@\n1\n", "a.att:1: @P.CASE.NOM@ is no token"),
        ("a.att", "0 1 a\n0 1 <rho>\n1\n", "a.att:2: <rho> is no token"),
        *(
            ("a.dot", AALPY.replace("label=x", f'label="{label}"'), "a.dot:4: the label .* is ambiguous")
            for label in ["a|b", "a b", "0 + 1", "a-c", "[ab]", "a/1"]
        ),
        ("a.dot", AALPY.replace("label=x", 'label="Σ"'), "a.dot:4: the label"),
        ("a.dot", AALPY.replace("label=x", "label=x, dir=back"), "a.dot:4: leave dir out"),
        ("a.dot", AALPY.replace("{", '{ outputs="[\\"x\\"]"; s0 [holds="1-1"]'), "places in the outputs"),
        ("a.dot", "graph { a -- b }", "a.dot:1:1: this is not part of a directed graph"),
        ("a.dot", AALPY[:-1], "never closed"),
        ("a.dot", AALPY.replace("[label=x]", ""), "a.dot:4: the label"),
        ("a.dot", AALPY.replace("label=x", 'label="all but y"'), "a.dot:4: the label"),
        ("a.dot", AALPY.replace("label=x", 'tokens="0-9"'), "places in the alphabet"),
        ("a.dot", AALPY.replace("{", "{ alphabet=3"), "JSON list"),
        ("a.dot", AALPY.replace("__start0 -> s0 ", "s0"), "marks no start"),
        ("a.dot", AALPY.replace("double", ""), "Mealy"),
        ("a.dot", "digraph " + "{" * 5000 + "}" * 5000, "too deeply"),
        ("a.dot", AALPY.replace("{", "{ node s0;"), "a.dot:1:.* not part of a directed graph"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_files_name_the_cause(tmp_path, name, text, message):
    with pytest.raises(crasp.InputError, match=message):
        read(tmp_path, name, text)


def test_sets_of_nodes_cannot_multiply_past_the_limit(tmp_path):
    nodes = "{" + " ".join(map(str, range(2000))) + "}"
    with pytest.raises(crasp.LimitError, match="arrows"):
        read(tmp_path, "a.dot", f"digraph {{ {nodes} -> {nodes} }}")


@needs_real
def test_published_automata():
    no_aa = read_att(REAL / "automata" / "04.04.SL.2.1.0.att")
    assert no_aa.alphabet == tuple("abcd")
    assert crasp.diff(no_aa, "re:¬(.*aa.*)").verdict == "equivalent"
    assert crasp.define(read_dot(REAL / "automata" / "tomita_3.dot")).fragment == "none"
