"""Breadth-first search over whole sets of states, for programs with very many states of a regular shape.

Sorting 50 tokens has more than 2^50 states, yet their set is a small BDD. The BDD library runs in a process
of its own, because one of its operations can take long and cannot be interrupted.
"""

import os
import pickle
import sys

from crasp.budget import Budget
from crasp.decide.finding import Engine, Finding
from crasp.decide.process import END, Process
from crasp.logic.words import Word
from crasp.machine.gates import ALWAYS, Ago, AtLeast, Gate, GuardedAtLeast, Machine, Period, Reads, Sum

METHOD = "sets"

# A node and its place in the tables take about 32 bytes, and the process gets a quarter of the memory limit.
_NODES_PER_MEGABYTE = (1 << 20) // 32 // 4
# The library numbers its nodes with 31 bits.
_MOST_NODES = 1 << 27
# Describing the steps takes one for each gate and token, and so many take about ten seconds.
_MOST_OPERATIONS = 5_000_000
# Each step of a count or a delay costs a sweep.
_LARGEST_CONSTANT = 2000


def plain_directions(machine: Machine) -> dict[int, int]:
    """The sums that never fall by their weights alone, such as `#true - #p`. Normalising knows of more."""
    sums = ((index, gate.steps) for index, gate in enumerate(machine.gates) if isinstance(gate, Sum))
    return {index: 1 for index, steps in sums if sum(w for w, x in steps if w < 0 or x == ALWAYS) >= 0}


def suits_sets(machine: Machine) -> bool:
    return len(machine.gates) * len(machine.tokens) <= _MOST_OPERATIONS and all(map(_suits, machine.gates))


def _suits(gate: Gate) -> bool:
    match gate:
        case AtLeast(_, distance) | Ago(_, distance) | Period(distance):
            return abs(distance) <= _LARGEST_CONSTANT
        case GuardedAtLeast(summands):
            return all(source is None for _, _, source in summands)
    return not isinstance(gate, Reads)


def sets(machine: Machine, one_way: dict[int, int], finding: Finding, budget: Budget) -> Engine:
    if not suits_sets(machine):
        return
    nodes = min(max(400, budget.memory) * _NODES_PER_MEGABYTE, _MOST_NODES)
    request = pickle.dumps((machine, one_way, nodes, END)).hex() + "\n\n"
    # The library would reserve a gigabyte of addresses for each thread's stack.
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "OXIDD_STACK_SIZE": str(64 << 20)}
    process = Process([sys.executable, "-P", "-m", "crasp.decide.symbolic.worker"], os.environ | settings)
    try:
        while True:
            match (yield from process.exchange(request, budget)).rpartition("\n")[2].split():
                case ["none", length]:
                    finding.exclude_up_to(int(length), METHOD)
                case ["word", *codes]:
                    return finding.found(Word.of(machine.tokens[int(code)] for code in codes), METHOD)
                case ["empty"]:
                    return finding.exclude_all(METHOD)
                case _:
                    return
            request = "\n"
            yield False
    finally:
        process.kill()
