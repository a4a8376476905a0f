"""Which regular languages programs can define, and automata as results."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING, Any, Literal

from crasp.api.inputs import Alphabet, Source, load_together
from crasp.automata.definability import Definability, analyse
from crasp.automata.dfa import Dfa
from crasp.automata.mealy import Mealy
from crasp.automata.obstacle import Obstacle, find_obstacle
from crasp.automata.regular import Regular, is_plus_program, minimal_dfa, minimal_table
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Budget, OutOfBudget
from crasp.data.tables import Row, Table, read_table
from crasp.errors import InputError, LimitError, ParseError
from crasp.files import StrPath
from crasp.logic.alphabet import Tokens, declared, quote, quote_all
from crasp.logic.program import Program
from crasp.machine.reader import program_of

if TYPE_CHECKING:
    from automata.fa.dfa import DFA

_REGEX_HEADERS = ("regex", "regexes", "regexp", "pattern", "regular expression", "regular_expression")
_HEADLINES = {
    "plus": "definable in C-RASP+",
    "full": "definable in C-RASP, but not in C-RASP+",
    "none": "not definable in C-RASP",
    "unknown": "not decided",
}


@dataclass(frozen=True)
class Definition:
    """`program` is proved equivalent to the input. Where there is none, `reason` says why.

    `regex` is the pattern as it was read. With an `end_marker`, the program accepts the language's words
    followed by that token. `states` counts those of the minimal machine that gives its verdict on each step.
    """

    fragment: Definability | Literal["unknown"]
    alphabet: Tokens
    regex: str | None = None
    end_marker: str | None = None
    states: int | None = None
    program: Program | None = None
    reason: str | None = None
    obstacle: Obstacle | None = None

    @property
    def is_unfinished(self) -> bool:
        """Whether a limit stopped the work before the fragment, or its evidence, was found."""
        return self.reason is not None and self.obstacle is None

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "alphabet": list(self.alphabet),
            "program": self.program and str(self.program),
            "size": self.program and self.program.measures.size,
            "depth": self.program and self.program.measures.depth,
            "obstacle": self.obstacle and self.obstacle.to_json(),
        }

    def __str__(self) -> str:
        lines = [f"{self.fragment}: {_HEADLINES[self.fragment]}"]
        subject = "the language" if self.regex is None else f"read as {self.regex}"
        ending = "" if self.end_marker is None else f", with {quote(self.end_marker)} as the end marker"
        lines.append(f"{subject} over {quote_all(self.alphabet)}{ending}")
        if self.program is not None:
            measures = self.program.measures
            checked = f"a program of size {measures.size} and depth {measures.depth}, proved equivalent:"
            lines += [checked, "", str(self.program).rstrip("\n")]
        return "\n".join(lines if self.reason is None else [*lines, self.reason])

    def __repr__(self) -> str:
        return f"<Definition {self.fragment}: {self.reason or repr(self.program)}>"


@dataclass(frozen=True)
class DefinedRow:
    """One regex of a file: its answer, or the error that it met."""

    line: int
    text: str
    definition: Definition | None
    error: str | None = None

    @property
    def outcome(self) -> str:
        return "error" if self.definition is None else self.definition.fragment


@dataclass(frozen=True)
class Definitions:
    rows: tuple[DefinedRow, ...]

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(row.outcome for row in self.rows)
        return {outcome: found[outcome] for outcome in (*_HEADLINES, "error")}

    def to_json(self) -> dict[str, Any]:
        rows = [
            {"line": row.line, "text": row.text, "error": row.error}
            | (row.definition.to_json() if row.definition else {"fragment": None})
            for row in self.rows
        ]
        return {"counts": self.counts, "rows": rows}

    def __str__(self) -> str:
        lines = ["  line  fragment  size  read as"]
        for row in self.rows:
            found = row.definition
            size = found.program.measures.size if found and found.program else "-"
            note = f"  ({found.reason})" if found and found.is_unfinished else ""
            lines.append(
                f"{row.line:>6}  {row.outcome:<8}  {size:>4}  {found.regex if found else row.text}{note}"
            )
        return "\n".join([*lines, self._totals()])

    def __repr__(self) -> str:
        return f"<Definitions {self._totals()}>"

    def _totals(self) -> str:
        return ", ".join(f"{number} {outcome}" for outcome, number in self.counts.items() if number)


def define(
    source: Source,
    *,
    end_marker: bool = False,
    evidence: bool = True,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
) -> Definition:
    """The smallest fragment that defines a regular language, with a program or the reason why there is none.

    `source` is a regex, a DFA, or a program or model with finitely many states. With `end_marker` the verdict
    is read at an extra final token, not at the word's last. Without `evidence` only the fragment is found.
    """
    (language,), tokens = load_together(source, alphabet=alphabet)
    budget = Budget(timeout, memory)
    answer = Definition("unknown", tokens, language.reading if isinstance(language, Regular) else None)
    try:
        table = minimal_table(language, tokens, budget)
        if end_marker:
            marker = next(name for length in count(1) if (name := "$" * length) not in tokens)
            answer = replace(answer, end_marker=marker)
            matches_empty = isinstance(language, Regular) and language.matches_empty
            table, tokens = _marked(Dfa.of(table, matches_empty), tokens, marker, budget)
        analysis = analyse(table, budget)
        answer = replace(answer, fragment=analysis.fragment, states=len(table))
        if not evidence:
            return answer
        if analysis.fragment == "none":
            obstacle = find_obstacle(analysis, tokens, budget)
            return replace(answer, obstacle=obstacle, reason=str(obstacle))
        from crasp.automata.construction import checked_program

        return replace(answer, program=checked_program(analysis, tokens, budget))
    except (OutOfBudget, LimitError) as stop:
        if is_plus_program(language) and not end_marker:
            program = program_of(language, tokens, budget) if evidence else None
            return replace(answer, fragment="plus", program=program)
        return replace(answer, reason=str(stop) if answer.fragment == "unknown" else f"no evidence: {stop}")


def _marked(dfa: Dfa, tokens: Tokens, marker: str, budget: Budget) -> tuple[Mealy, Tokens]:
    """The table and tokens with the marker added. The stand-in stays the last token."""
    unsorted = (*tokens, marker)
    codes = sorted(range(len(unsorted)), key=lambda code: unsorted[code] is None)
    return dfa.with_end_marker().with_columns(codes).minimised(budget), tuple(
        unsorted[code] for code in codes
    )


def define_file(
    path: StrPath,
    *,
    end_marker: bool = False,
    evidence: bool = True,
    plus_is_union: bool = False,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    progress: Callable[[str, float, float | None], None] | None = None,
) -> Definitions:
    """`define` for each line of a text file, or each row of a table with a `regex` column.

    A column `alphabet` declares each row's tokens. `timeout` is for each regex. A bad row stops no other.
    """
    table = read_table(path, _REGEX_HEADERS)
    if not table.rows:
        raise InputError(f"{table.origin} holds no regexes")
    binding = None if alphabet is None else declared(alphabet)
    rows = []
    for row in table.rows:
        text = row.cell(table.column(_REGEX_HEADERS) or 0).removeprefix("re:")
        try:
            _check_cells(table, row)
            regular = Regular.from_pattern(
                text, plus_is_union=plus_is_union, origin=table.origin, line=row.line
            )
            found = define(
                regular,
                end_marker=end_marker,
                evidence=evidence,
                alphabet=binding or _row_alphabet(table, row, regular),
                timeout=timeout,
                memory=memory,
            )
            rows.append(DefinedRow(row.line, text, found))
        except (InputError, LimitError) as error:
            place = "" if isinstance(error, ParseError) else f"{table.origin}:{row.line}: "
            rows.append(DefinedRow(row.line, text, None, f"{place}{error}"))
        if progress is not None:
            progress("regexes", len(rows), len(table.rows))
    return Definitions(tuple(rows))


def _check_cells(table: Table, row: Row) -> None:
    """A separator read as a token, or the reverse, would give the answer for another regex."""
    if table.header is None:
        outside_brackets = re.sub(r"""\{[^}]*}|\[[^]]*]|"[^"]*"|'[^']*'|\\.""", "", row.cells[0])
        if table.origin.lower().endswith((".csv", ".tsv")) and re.search("[,;\t]", outside_brackets):
            raise InputError("this row has several columns, and no header calls one of them regex")
    elif len(row.cells) > len(table.header):
        raise InputError("this row has more cells than the header: put quotes around a cell with a separator")


def _row_alphabet(table: Table, row: Row, regular: Regular) -> list[str] | None:
    """`abc`, `a b c` and `a,b,c` are the same three tokens. An empty cell leaves the alphabet open."""
    column = table.column(["alphabet"])
    tokens = [] if column is None else re.findall(r"[^\s,;]+", row.cell(column))
    is_run_together = len(tokens) == 1 and tokens[0] not in regular.mentioned
    return list(tokens[0]) if is_run_together else tokens or None


def to_dfa(
    source: Source,
    *,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
) -> "DFA":
    """The minimal complete automata-lib DFA of any input with finitely many states.

    An open alphabet's stand-in is the symbol `<other>`. Raises `LimitError` if the states do not close.
    """
    (language,), tokens = load_together(source, alphabet=alphabet)
    return minimal_dfa(language, tokens, Budget(timeout, memory)).to_automata_lib(tokens)
