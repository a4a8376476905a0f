"""The inputs of a question as one circuit, with an output that holds exactly at the witnesses."""

from collections.abc import Collection, Sequence
from itertools import product

from crasp.budget import Budget
from crasp.decide.engines.direct import search_directly
from crasp.decide.engines.search import Wanted
from crasp.decide.finding import Engine, Finding
from crasp.decide.portfolio import decide
from crasp.decide.task_questions import TaskWitnesses
from crasp.logic.alphabet import Tokens
from crasp.logic.words import Word
from crasp.machine.evaluate import accepts
from crasp.machine.gates import ALWAYS, NEVER, Machine
from crasp.machine.lowering import Lowering
from crasp.machine.reader import Language
from crasp.machine.stepping import Stepper

# So many steps cost less than a machine for each input.
_FEW_TOKENS = 256


class JointCircuit:
    def __init__(self, languages: Sequence[Language], wanted: Wanted, tokens: Tokens, budget: Budget) -> None:
        self._circuit = circuit = Lowering(tokens, budget)
        self._literals = [
            x.lowered(circuit) if isinstance(x, TaskWitnesses) else circuit.add(x) for x in languages
        ]
        self._output = NEVER
        for verdicts in product((False, True), repeat=len(languages)):
            if wanted(*verdicts):
                case = ALWAYS
                for literal, verdict in zip(self._literals, verdicts, strict=True):
                    case = circuit.both(case, literal ^ (not verdict))
                self._output = circuit.either(self._output, case)

    def decide(self, finding: Finding, budget: Budget, methods: Collection[str], *beside: Engine) -> None:
        circuit, output = self._circuit, self._output
        if output == NEVER:
            finding.exclude_all("normalising")
        elif "direct" in methods:
            search_directly(circuit.gates, circuit.needed_by(output), output, circuit.tokens, finding)
        if not finding.proved:
            decide(circuit.machine(output), finding, budget, methods=methods, beside=beside)

    def verdicts(self, word: Word, budget: Budget | None) -> tuple[bool, ...]:
        """What each input says of the word."""
        circuit = self._circuit
        if word.length > _FEW_TOKENS:
            return tuple(accepts(circuit.machine(literal), word, budget) for literal in self._literals)
        stepper = Stepper(Machine(circuit.tokens, tuple(circuit.gates), self._output))
        for code in map(circuit.tokens.index, word):
            stepper.step(code)
        return tuple(stepper.holds[literal] for literal in self._literals)
