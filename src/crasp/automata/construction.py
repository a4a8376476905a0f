"""The program of a definable table, and the proof that it is right."""

from collections import Counter
from dataclasses import replace
from functools import partial
from operator import attrgetter

from crasp.automata.building.outputs import Draft, drafts, shallow_drafts
from crasp.automata.building.proof import Prover, agree
from crasp.automata.building.shrinking import shrunk, with_late_sinks
from crasp.automata.depth import depth_needed
from crasp.automata.obstacle import find_obstacle
from crasp.automata.positions.product import with_sights
from crasp.automata.prediction import Prediction, Predictor
from crasp.budget import OutOfBudget
from crasp.errors import LimitError, UnsupportedError
from crasp.logic.alphabet import closed_alphabet
from crasp.logic.formula import Formula, Op, walk
from crasp.logic.program import Line, Program
from crasp.machine.lowering import Lowering

MAX_PROGRAM_STATES = 10_000

# Each try at shrinking is a proof. Programs that people read are small, and only those get enough tries to
# gain.
_MOST_SHRUNK_SIZE, _MOST_SHRUNK_TRANSITIONS, _SHRINKING_TRIES = 32, 100, 24
# A layer less is worth a program that is up to this many times as long, and always this size.
_GROWTH_PER_LAYER, _READABLE_SIZE = 2, 60


def proved_program(predictor: Predictor, prediction: Prediction) -> Program:
    """The program of a language. Raises `UnsupportedError` with the obstacle where there is none."""
    if prediction.stall is not None:
        kind = "C-RASP program" if prediction.stall.pieces is None else "program, even with ago and period,"
        raise UnsupportedError(
            f"no {kind} defines this language.\n{find_obstacle(predictor, prediction.stall)}"
        )
    (formula,), lines, _ = proved_outputs(predictor, prediction, 1)
    return Program(formula, alphabet=closed_alphabet(predictor.tokens), lines=lines)


def proved_outputs(
    predictor: Predictor, prediction: Prediction, outputs: int
) -> tuple[list[Formula], list[Line], int]:
    """A short formula for each output, proved right inside the domain; their named lines; and a depth that
    no program of their kind goes below.
    """
    analysis, budget = prediction.analysis, predictor.budget
    assert analysis is not None
    if len(analysis.table) > MAX_PROGRAM_STATES:
        raise LimitError(f"programs are built for automata up to the limit of {MAX_PROGRAM_STATES:,} states")
    if prediction.sights:
        analysis = with_sights(analysis, prediction.sights, budget, MAX_PROGRAM_STATES)
    arguments = analysis, predictor.columns, outputs, budget
    best = _best(predictor, list(drafts(*arguments)))
    (size, depth), positions = best.cost, bool(prediction.sights)
    needed = depth and depth_needed(
        predictor.table, predictor.endings, budget, positions=positions, most=depth
    )
    if needed < 2 <= depth:
        longest = max(_READABLE_SIZE, size * _GROWTH_PER_LAYER ** (depth - 1))
        if shallow := [draft for draft in shallow_drafts(*arguments) if draft.cost[0] <= longest]:
            best = _best(predictor, shallow)
    uses = Counter([*best.formulas, *(arg for node in walk(*best.formulas) for arg in node.args)])
    lines = [
        Line(name, node)
        for node, name in best.names.items()
        if uses[node] > 1 and not (node.op is Op.PREVIOUSLY and not node.args[0].args)
    ]
    return best.formulas, lines, needed


def _best(predictor: Predictor, choices: list[Draft]) -> Draft:
    """The shortest of some drafts for one table, shrunk if it is small, and proved."""
    choices = sorted({tuple(draft.formulas): draft for draft in choices}.values(), key=attrgetter("cost"))
    table = choices[0].table
    small = [
        draft
        for draft in choices
        if draft.cost[0] <= _MOST_SHRUNK_SIZE and len(table) * table.width <= _MOST_SHRUNK_TRANSITIONS
    ]
    if small:
        table = with_late_sinks(table)
    is_proved = partial(_is_proved, Prover(table, predictor.groups, predictor.budget), predictor)
    choices += [
        replace(draft, formulas=shrunk(draft.formulas, is_proved, _SHRINKING_TRIES)) for draft in small
    ]
    best = min(choices, key=attrgetter("cost"))
    if not (agree(table, predictor.table) and is_proved(best.formulas)):
        raise OutOfBudget("the program was built, but could not be proved equivalent")
    return best


def _is_proved(prover: Prover, predictor: Predictor, formulas: list[Formula]) -> bool:
    lowering = Lowering(predictor.tokens, predictor.budget)
    literals = list(map(lowering.literal, formulas))
    machine = lowering.machine(literals[0], literals)
    return prover.proves(machine, machine.outputs)
