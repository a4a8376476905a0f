"""Program text that is well formed, but would mean something that its writer hardly meant."""

from crasp.logic.formula import Formula, Term, walk
from crasp.logic.printing import OUTPUT_NAME
from crasp.syntax.grammar import NO_DIVISION, names_in, parse_statements
from crasp.syntax.meaning import Meaning, Statement
from crasp.syntax.mistakes import Mistake


def refuse_divisions(meaning: Meaning, is_cr: bool) -> None:
    """Refuses a comment that follows a term and reads as its divisor."""

    def value(text: str) -> object:
        trial = Meaning(f"X = {text}")
        trial.names, trial.declared = meaning.names, meaning.declared
        try:
            return trial.of(parse_statements(trial.text, is_cr=is_cr)[0].children[-1]).node
        except Mistake:
            return None

    for start, comment in meaning.comments_after_terms.items():
        body, line = comment["body"].strip(), meaning.text[meaning.text.rfind("\n", 0, start) + 1 : start]
        is_prose = comment["word"] not in meaning.names and comment["word"] not in (None, "min", "max")
        if not is_prose and body != line.rpartition(";")[2].partition("=")[0].strip():
            alone = value(body)
            if isinstance(alone, Term) or (alone is None and value(f"0 < {body}") is not None):
                raise Mistake(comment.start("body") - 2, "this // starts a comment", NO_DIVISION)


def refuse_ignored_lines(statements: list[Statement], text: str) -> None:
    """The last line is the output, so it must use a formula called `out`, and a line that it goes on from."""
    *earlier, (last_name, output, last) = statements
    is_difference = last_name is None and text.startswith(("- ", "− "), output.start_pos)
    places = {line.name: at for at, line in enumerate(statements) if OUTPUT_NAME.fullmatch(line.name or "")}
    if not (is_difference or places) or (last_name is None and last.children[0].data == "name"):
        return
    used = set(walk(output.node))
    if is_difference and earlier and earlier[-1].span.node not in used:
        raise Mistake(output.start_pos, "this - starts a new line", "put it at the end of the line before")
    for place in places.values():
        name, span, tree = statements[place]
        readers = (line for line in statements[place + 1 :] if name in names_in(line.tree))
        is_used = span.node in used and (tree.children[1].data == "name" or any(readers))
        if isinstance(span.node, Formula) and span.node is not output.node and not is_used:
            hint = f"the output is the last line: end with the line  {name}  or pick one with --output"
            raise Mistake(tree.children[0].start_pos, f"{name} would be ignored", hint)


def refuse_ignored_task_lines(statements: list[Statement]) -> None:
    """Beside named outputs, a bare formula does nothing, and nor does a line that is only called `domain`."""
    for place, (name, span, tree) in enumerate(statements):
        if name is None:
            raise Mistake(span.start_pos, "this formula would be ignored", 'write output "name" = before it')
        if name == "domain" and tree.data == "define" and isinstance(span.node, Formula):
            later = (line.tree for line in statements[place + 1 :])
            if not any(name in names_in(tree) for tree in later) and all(
                s.tree.data != name for s in statements
            ):
                cause = "this line only names a formula, and would be ignored"
                raise Mistake(tree.children[0].start_pos, cause, "write domain φ, without the =")
