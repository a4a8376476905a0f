"""SMT-LIB terms as text, with constants folded."""

from collections.abc import Iterable

from crasp.machine.gates import And, AtLeast, GuardedAtLeast, Sum

# The term of each gate of a machine.
Terms = dict[int, str]


def number(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def total(terms: Iterable[str]) -> str:
    return _joined("+", "0", terms)


def conjunction(terms: Iterable[str]) -> str:
    terms = list(terms)
    return "false" if "false" in terms else _joined("and", "true", terms)


def disjunction(terms: Iterable[str]) -> str:
    terms = list(terms)
    return "true" if "true" in terms else _joined("or", "false", terms)


def times(factor: int, term: str) -> str:
    if term.isdigit() or not factor:
        return number(factor and factor * int(term))
    return term if factor == 1 else f"(* {number(factor)} {term})"


def only_if(condition: str, term: str) -> str:
    return {"true": term, "false": "0"}.get(condition) or f"(ite {condition} {term} 0)"


def negation(term: str) -> str:
    return {"true": "false", "false": "true"}.get(term) or f"(not {term})"


def literal_term(literal: int, terms: Terms) -> str:
    term = terms[literal >> 1]
    return negation(term) if literal & 1 else term


def truth_term(gate: And | AtLeast | GuardedAtLeast, terms: Terms, before: Terms) -> str:
    """A gate's truth at one position, given the earlier gates there and the sums ahead of its step."""
    match gate:
        case And(left, right):
            return conjunction([literal_term(left, terms), literal_term(right, terms)])
        case AtLeast(source, bound, is_before):
            return f"(>= {(before if is_before else terms)[source]} {number(bound)})"
    parts = (
        only_if(literal_term(guard, terms), times(weight, "1" if source is None else terms[source]))
        for weight, guard, source in gate.summands
    )
    return f"(>= {total(parts)} {number(gate.bound)})"


def sum_term(gate: Sum, terms: Terms, before: str, *, when: str = "true") -> str:
    """The sum after one position, which adds nothing unless `when` holds."""
    added = (only_if(conjunction([when, literal_term(x, terms)]), number(w)) for w, x in gate.steps)
    return total([before, *added])


def set_bits(mask: int) -> Iterable[int]:
    while mask:
        yield (lowest := mask & -mask).bit_length() - 1
        mask ^= lowest


def _joined(operator: str, neutral: str, terms: Iterable[str]) -> str:
    kept = [term for term in terms if term != neutral]
    return f"({operator} {' '.join(kept)})" if kept[1:] else kept[0] if kept else neutral
