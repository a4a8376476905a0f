"""A file of regexes: one a line, or a table with a `regex` column and perhaps an `alphabet` column."""

import re

from crasp.automata.regular import Regular
from crasp.data.files.tables import TableRow, read_table
from crasp.errors import InputError
from crasp.files import StrPath

_HEADERS = ("regex", "regexes", "regexp", "pattern", "regular expression", "regular_expression")
_OTHER_SUFFIXES = (".att", ".dot", ".gv", ".cr", ".crasp", ".json", ".jsonl", ".py")
# Almost any line is a regex, so a list without a header is known by what it does not look like.
_PLAIN_WORD = re.compile(r"[\w\s,;#$<>-]*")
_LABELLED = re.compile(
    r".*[\s,;](true|false|yes|no|[yntf01+-]|-1|accept(ed)?|reject(ed)?|label)", re.IGNORECASE
)


class RegexList:
    def __init__(self, path: StrPath) -> None:
        if str(path).lower().endswith(_OTHER_SUFFIXES):
            raise InputError(
                f"{path} is not a list of regexes: a program or an automaton goes without --file"
            )
        self._table = table = read_table(path, _HEADERS)
        # A list copied from Markdown keeps its fences.
        self.origin, self.rows = (
            table.origin,
            [row for row in table.rows if not row.cell(0).startswith("```")],
        )
        if not self.rows:
            raise InputError(f"{table.origin} holds no regexes")
        lines = [row.cells[0] for row in self.rows if table.header is None]
        is_labelled = len(lines) > 1 and all(map(_LABELLED.fullmatch, lines))
        if is_labelled or (lines and all(map(_PLAIN_WORD.fullmatch, lines))):
            raise InputError(
                f"{table.origin} looks like {'labelled words' if is_labelled else 'words or numbers'}, and "
                "no header calls a column regex\nhint: learn and run --check read data; "
                "if these are regexes, put the line  regex  above them"
            )

    def pattern(self, row: TableRow) -> str:
        return row.cell(self._table.column(_HEADERS) or 0).removeprefix("re:")

    def read(self, row: TableRow, *, plus_is_union: bool) -> tuple[Regular, list[str] | None]:
        """The row's language, and any alphabet. `abc`, `a b c` and `a,b,c` are three tokens."""
        # A separator read as a token, or the reverse, would give the answer for another regex.
        if self._table.header is None:
            outside_brackets = re.sub(r"""\{[^}]*}|\[[^]]*]|"[^"]*"|'[^']*'|\\.""", "", row.cells[0])
            if re.search(
                "[,;\t]" if self.origin.lower().endswith((".csv", ".tsv")) else "\t", outside_brackets
            ):
                raise InputError("this row has several columns, and no header calls one of them regex")
        elif len(row.cells) > len(self._table.header):
            raise InputError(
                "this row has more cells than the header: put quotes around a cell with a separator"
            )
        regular = Regular.from_pattern(
            self.pattern(row), plus_is_union=plus_is_union, origin=self.origin, line=row.line
        )
        column = self._table.column(["alphabet"])
        tokens = [] if column is None else re.findall(r"[^\s,;]+", row.cell(column))
        is_run_together = len(tokens) == 1 and tokens[0] not in regular.mentioned
        return regular, list(tokens[0]) if is_run_together else tokens or None
