"""The program of a definable table, and the proof that it is right."""

from collections import Counter

from crasp.automata.building.outputs import Draft, shallow_draft, tracking_draft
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

# Each try at shrinking is a proof, and gains 3% on average. So only programs that people read get any.
_MOST_SHRUNK_SIZE, _MOST_SHRUNK_TRANSITIONS, _SHRINKING_TRIES = 24, 100, 24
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
    draft = tracking_draft(*arguments)
    (size, depth), positions = draft.cost, bool(prediction.sights)
    needed = depth and depth_needed(
        predictor.table, predictor.endings, budget, positions=positions, most=depth
    )
    if needed < 2 <= depth and (shallow := shallow_draft(*arguments)):
        longest = max(_READABLE_SIZE, size * _GROWTH_PER_LAYER ** (depth - 1))
        draft = shallow if shallow.cost[0] <= longest else draft
    formulas = _proved(predictor, draft)
    uses = Counter([*formulas, *(arg for node in walk(*formulas) for arg in node.args)])
    lines = [
        Line(name, node)
        for node, name in draft.names.items()
        if uses[node] > 1 and not (node.op is Op.PREVIOUSLY and not node.args[0].args)
    ]
    return formulas, lines, needed


def _proved(predictor: Predictor, draft: Draft) -> list[Formula]:
    """The draft's formulas, shrunk if they are small."""
    table, formulas = draft.table, draft.formulas
    is_small = draft.cost[0] <= _MOST_SHRUNK_SIZE and len(table) * table.width <= _MOST_SHRUNK_TRANSITIONS
    table = with_late_sinks(table) if is_small else table
    prover = Prover(table, predictor.groups, predictor.budget)

    def is_proved(formulas: list[Formula]) -> bool:
        lowering = Lowering(predictor.tokens, predictor.budget)
        literals = list(map(lowering.literal, formulas))
        machine = lowering.machine(literals[0], literals)
        return prover.proves(machine, machine.outputs)

    if not (agree(table, predictor.table) and is_proved(formulas)):
        raise OutOfBudget("the program was built, but could not be proved equivalent")
    return shrunk(formulas, is_proved, _SHRINKING_TRIES) if is_small else formulas
