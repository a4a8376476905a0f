"""`define` for a file of regexes."""

from typing import Any

from crasp.api.define import define
from crasp.api.inputs import Alphabet
from crasp.budget import DEFAULT_MEMORY, DEFAULT_TIMEOUT, Progress
from crasp.data.files.regex_lists import RegexList
from crasp.errors import InputError, LimitError, ParseError
from crasp.files import StrPath
from crasp.logic.alphabet import declared
from crasp.results.definitions import DefinedRow, Definitions


def define_file(
    path: StrPath,
    *,
    positions: bool = False,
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
    regexes, binding = RegexList(path), None if alphabet is None else declared(alphabet)
    options: dict[str, Any] = {
        "positions": positions,
        "end_marker": end_marker,
        "classify": classify,
        "timeout": timeout,
        "memory": memory,
    }
    rows = []
    for row in regexes.rows:
        try:
            regular, tokens = regexes.read(row, plus_is_union=plus_is_union)
            found = define(regular, alphabet=binding or tokens, **options)
            rows.append(DefinedRow(row.line, regexes.pattern(row), found))
        except (InputError, LimitError) as error:
            place = "" if isinstance(error, ParseError) else f"{regexes.origin}:{row.line}: "
            rows.append(DefinedRow(row.line, regexes.pattern(row), None, f"{place}{error}"))
        if progress is not None:
            progress("regexes", len(rows), len(regexes.rows))
    return Definitions(tuple(rows))
