"""`define` for a file of regexes."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from crasp.api.define import HEADLINES, Definition, define
from crasp.api.inputs import Alphabet
from crasp.automata.regular import Regular
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Progress
from crasp.data.files.tables import Row, Table, read_table
from crasp.errors import InputError, LimitError, ParseError
from crasp.files import StrPath
from crasp.logic.alphabet import declared

_REGEX_HEADERS = ("regex", "regexes", "regexp", "pattern", "regular expression", "regular_expression")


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
        return {outcome: found[outcome] for outcome in (*HEADLINES, "error")}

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


def define_file(
    path: StrPath,
    *,
    end_marker: bool = False,
    classify: bool = False,
    plus_is_union: bool = False,
    alphabet: Alphabet = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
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
                classify=classify,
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
