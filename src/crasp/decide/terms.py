"""SMT-LIB terms as text, with constants folded."""

from collections.abc import Iterable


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
    return {"true": "false", "false": "true"}.get(term, f"(not {term})")


def _joined(operator: str, neutral: str, terms: Iterable[str]) -> str:
    kept = [term for term in terms if term != neutral]
    return f"({operator} {' '.join(kept)})" if kept[1:] else kept[0] if kept else neutral
