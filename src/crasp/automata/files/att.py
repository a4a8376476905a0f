"""OpenFst's text format: a line `SOURCE TARGET TOKEN` for each arrow, and `STATE` for each that accepts."""

import re

from crasp.automata.files.arrows import EPSILONS, MAX_AUTOMATON_CHARACTERS, Arrows
from crasp.automata.regular import Regular
from crasp.errors import InputError
from crasp.files import StrPath, origin_of, read_text

_WEIGHT = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?", re.IGNORECASE)
_STATE = re.compile(r"[A-Za-z]?[0-9]+")
# Foma's and HFST's names for tokens that cannot be written plainly. None is every token that has no name.
_ALIASES = {"@_SPACE_@": " ", "<space>": " ", "@_TAB_@": "\t", "@_IDENTITY_SYMBOL_@": None}

# Flag diacritics, and labels whose meaning depends on the state's other arrows or on another automaton.
_SPECIAL = re.compile(r"@[PNRDCU]\..+@|@_UNKNOWN_SYMBOL_@|<(?:sigma|rho|phi)>")


def read_att(path: StrPath) -> Regular:
    """The first line's state is the start. A token may be repeated as an output, and a weight may follow."""
    origin, arrows = origin_of(path), Arrows()
    lines = enumerate(read_text(path, max_characters=MAX_AUTOMATON_CHARACTERS).split("\n"), 1)
    rows = [(number, _fields(line)) for number, line in lines if line.strip()]
    # Where all tokens are numbers and all arrows have four fields, the fourth is an output, not a weight.
    has_outputs = all(len(fields) != 3 and "".join(fields[2:4]).isdigit() for _, fields in rows if fields[2:])
    for number, fields in rows:
        states, labels = (fields[:2], fields[2:]) if len(fields) > 2 else (fields[:1], ["", *fields[1:]])
        token, *rest = labels
        are_states = all(map(_STATE.fullmatch, states))
        if rest[:1] == [token] or (token in EPSILONS and EPSILONS.intersection(rest[:1])):
            del rest[0]
        elif are_states and token and rest and (has_outputs or rest[1:] or not _WEIGHT.fullmatch(rest[0])):
            raise InputError(
                f"{origin}:{number}: this arrow reads {token} and writes {rest[0]}, so the file holds a "
                "transducer: keep one side, as fstproject does"
            )
        if not are_states or rest[1:] or not all(map(_WEIGHT.fullmatch, rest)):
            raise InputError(
                f"{origin}:{number}: expected an arrow such as  0 1 a  or an accepting state such as  1, "
                f"not  {' '.join(fields)[:60]}"
            )
        arrows.starts = arrows.starts or states[:1]
        # An infinite weight is how OpenFst lists a state that does not accept.
        if rest and rest[0].lower().startswith("inf"):
            continue
        if not token:
            arrows.accepting.add(states[0])
        elif token in EPSILONS:
            arrows.silent[states[0]].append(states[1])
        elif _SPECIAL.fullmatch(token):
            raise InputError(f"{origin}:{number}: {token} is no token: write an arrow for each that it reads")
        else:
            arrows.add(states[0], _ALIASES.get(token, token), states[1])
    _check_zero(arrows, origin)
    if arrows.tokens and not arrows.accepting:
        raise InputError(f"{origin} has no accepting state, which is a line with just its number")
    return arrows.language(origin)


def _fields(line: str) -> list[str]:
    """Between tabs, a single space is a token."""
    return re.findall(r"(?<=\t) (?=\t)|\S+", line)


def _check_zero(arrows: Arrows, origin: str) -> None:
    """Printed without a symbol table, labels are numbers and 0 reads nothing. But 0 is a common token too."""
    if "0" not in arrows.tokens or arrows.silent or not all(t and t.isdigit() for t in arrows.tokens):
        return
    if arrows.tokens != set(map(str, range(len(arrows.tokens)))):
        raise InputError(
            f"{origin}: the label 0 may be a token, or OpenFst's number for reading nothing: print the "
            "automaton with its symbol table, or write <eps> for an arrow that reads nothing"
        )
