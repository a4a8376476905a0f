"""The minimal DFA of an input, as a table, as Graphviz source and as a picture."""

import json
import shutil
import subprocess
from collections import defaultdict
from itertools import chain, groupby

from crasp.automata.dfa import Dfa
from crasp.automata.files.dot import reads_back
from crasp.automata.mealy import OUTSIDE
from crasp.automata.regular import Regular, minimal_dfa
from crasp.automata.task_tables import task_table
from crasp.budget import Budget, OutOfBudget
from crasp.errors import LimitError, UnsupportedError
from crasp.logic.alphabet import Token, Tokens, quote
from crasp.logic.words import spell_outputs, spell_token
from crasp.machine.lowered_tasks import as_task
from crasp.machine.reader import Language
from crasp.machine.task import Task

MAX_DRAWN_STATES = 1000

_TOKENS_PER_LINE = 8
# Graphviz fails on a string of 16 kB, and cannot lay out a label that is wider than 65,535 points.
_MOST_TOKENS_SHOWN, _MOST_CHARACTERS_SHOWN = 64, 40
# An arrow from every state to the dead one clutters a picture, and is very slow for Graphviz to lay out.
_MOST_STATES_WITH_DEAD_ONE = 12
# Graphviz reads backslash escapes and HTML entities in a label.
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})


def to_dfa_text(source: Language | Task, tokens: Tokens, budget: Budget) -> str:
    """One row for each state, and one column for each token. The start is state 0."""
    dfa, labels = _minimal(source, tokens, budget)
    task = as_task(source)
    outputs = [_spelled(task, label) for label in labels]
    verdicts = outputs or ["accept" if accepts else "reject" for accepts in dfa.accepting]
    rows = [["state", "outputs" if outputs else "verdict", *map(quote, tokens)]]
    rows += [[str(state), verdicts[state], *map(str, targets)] for state, targets in enumerate(dfa.targets)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)


def _minimal(source: Language | Task, tokens: Tokens, budget: Budget) -> tuple[Dfa, list[int]]:
    """The DFA. That of a task accepts its domain, and comes with each state's label."""
    task = as_task(source)
    if task.is_language and task.language is not None:
        return minimal_dfa(task.language, tokens, budget), []
    table = task_table(task, tokens, budget)
    steps = zip(chain(*table.targets), chain(*table.accepts), strict=True)
    dfa = Dfa.of(table, next((label for target, label in steps if target == 0), OUTSIDE))
    return Dfa(dfa.targets, [label != OUTSIDE for label in dfa.accepting]), list(dfa.accepting)


def _spelled(task: Task, label: int) -> str:
    return spell_outputs(None if label == OUTSIDE else task.holding(label))


def to_dot(source: Language | Task, tokens: Tokens, budget: Budget) -> str:
    """The state from which nothing is accepted is grey, or in a large automaton left out."""
    return _dot(*_minimal(source, tokens, budget), as_task(source), tokens, budget)


def _dot(dfa: Dfa, labels: list[int], task: Task, tokens: Tokens, budget: Budget) -> str:
    language = task.language
    dead = {state for state, row in enumerate(dfa.targets) if {*row} == {state} and not dfa.accepting[state]}
    hidden = dead if len(dfa.targets) > _MOST_STATES_WITH_DEAD_ONE else set()
    reading = _shortened(language.reading, 200) if isinstance(language, Regular) and language.reading else ""
    # XML has no way to hold a control character.
    caption = [reading if reading.isprintable() else quote(reading)] if reading else []
    caption += [f"missing arrows lead to state {state}, which accepts nothing" for state in hidden]
    lines = [f"label={_text(' — '.join(caption))}"] if caption else []
    lines += [f"alphabet={_text(json.dumps(tokens))}"]
    lines += [f"outputs={_text(json.dumps(task.names))}"] if labels else []
    lines += [
        "rankdir=LR",
        f"node [shape={'box' if labels else 'circle'}]",
        "start [shape=point]",
        "start -> 0",
    ]
    for state, accepts in enumerate(dfa.accepting):
        if accepts and labels:
            shown = _text(f"{state}: {_shortened(_spelled(task, labels[state]), 200)}")
            places = [place for place in range(len(task.names)) if labels[state] >> place & 1]
            lines.append(f'{state} [label={shown}, holds="{_spans(places)}"]')
        elif accepts:
            lines.append(f"{state} [shape=doublecircle]")
    lines += [f"{state} [color=gray, fontcolor=gray]" for state in dead - hidden]
    for state, row in enumerate(dfa.targets):
        budget.check()
        arrows: defaultdict[int, list[int]] = defaultdict(list)
        for code, target in enumerate(row):
            if target not in hidden:
                arrows[target].append(code)
        for target, codes in arrows.items():
            members = [tokens[code] for code in codes]
            label = _label(members, tokens)
            exact = "" if reads_back(label, members) else f", tokens={_text(_spans(codes))}"
            colour = ", color=gray, fontcolor=gray" if target in dead else ""
            lines.append(f"{state} -> {target} [label={_text(label)}{exact}{colour}]")
    return "digraph dfa {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def to_svg(source: Language | Task, tokens: Tokens, budget: Budget) -> str:
    dot = shutil.which("dot")
    if dot is None:
        raise UnsupportedError(
            "drawing needs Graphviz, and its command dot is not on the PATH: install it "
            "(apt install graphviz, brew install graphviz), or use --to dot and draw that elsewhere"
        )
    dfa, labels = _minimal(source, tokens, budget)
    if len(dfa.targets) > MAX_DRAWN_STATES:
        raise LimitError(
            f"the DFA is past the limit of {MAX_DRAWN_STATES:,} states in a picture: use --to dot"
        )
    try:
        drawn = subprocess.run(
            [dot, "-Tsvg"],
            input=_dot(dfa, labels, as_task(source), tokens, budget),
            capture_output=True,
            encoding="utf-8",
            timeout=min(budget.seconds_left, 1e6),
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise OutOfBudget(f"the time limit of {budget.timeout:g} s ran out while Graphviz drew") from None
    except subprocess.CalledProcessError as error:
        raise UnsupportedError(f"Graphviz failed: {error.stderr.strip()}") from None
    return drawn.stdout


def _label(members: list[Token], tokens: Tokens) -> str:
    lead, others = "", set(tokens).difference(members) if len(members) > _TOKENS_PER_LINE else None
    if others is not None and len(others) < len(members):
        lead, members = "all but " if others else "all tokens", [token for token in tokens if token in others]
    shown = [token and _shortened(token, _MOST_CHARACTERS_SHOWN) for token in members[:_MOST_TOKENS_SHOWN]]
    names = [quote(token) if token and "," in token else spell_token(token) for token in shown]
    names += [f"{len(members) - len(shown):,} more"] * (len(members) > len(shown))
    starts = range(0, len(names), _TOKENS_PER_LINE)
    return lead + ",\n".join(", ".join(names[start : start + _TOKENS_PER_LINE]) for start in starts)


def _spans(codes: list[int]) -> str:
    runs = ([code for _, code in run] for _, run in groupby(enumerate(codes), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" for run in runs)


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 4 :]}"


def _text(label: str) -> str:
    pieces = (label[start : start + 2000] for start in range(0, len(label), 2000))
    return " + ".join(f'"{piece.translate(_DOT_ESCAPES)}"' for piece in pieces)
