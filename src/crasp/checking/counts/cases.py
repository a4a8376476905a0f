"""A task as a function of the token counts and the last token.

A *case* is a last token and some linear conditions on the counts, under which the task's label is always the
same. What else the task remembers, such as whether Dyck's depth was ever negative, counts as unknown. So the
cases cover every word in the domain, and perhaps also counts that no such word has.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from crasp.budget import Budget
from crasp.machine.gates import And, AtLeast, IsToken, Machine, Sum
from crasp.transformer.floating.weights import Flags, Floats, Integers

# Past this the bounds take longer than going through the counts length by length.
_MOST_CASES = 500
# Without forms, a first failure at a million is out of reach. But each makes every box dearer, and few boxes
# lie along more boundaries than this.
_MOST_FORMS = 3

# The weight of each token's count, and then a constant. The condition is that the total is at least 0.
Condition = tuple[int, ...]
# A condition that the value depends on, or None if none would tell.
Unknown = Condition | None


class Cases(NamedTuple):
    """Arrays with a row for each case. Lists of conditions are filled up with some that always hold.

    A *form* is a sum over several tokens that a condition compares, and counts as one more coordinate.
    Each of `ties` is 0 where a form has its value, and `on_forms` says the conditions again in terms of them.
    """

    last: Integers
    holds: Flags
    conditions: Floats
    ties: Floats
    on_forms: Floats


def cases_of(machine: Machine, budget: Budget) -> Cases | None:
    """None if the counts do not fix the label. `machine.output` is the domain, which masks no output."""
    n_tokens, found = len(machine.tokens), []
    waiting = [
        (last, [tuple(-(k == n_tokens) + (k == last) for k in range(n_tokens + 1))])
        for last in range(n_tokens)
    ]
    while waiting:
        budget.check()
        last, given = waiting.pop()
        values = _values(machine, last, given, _values(machine, last, given, None))
        domain, *outputs = (_value_of(values, literal) for literal in (machine.output, *machine.outputs))
        if domain is False:
            continue
        if condition := next((value for value in (domain, *outputs) if isinstance(value, tuple)), None):
            waiting += [(last, [*given, each]) for each in (condition, _negated(condition))]
        elif None in outputs:
            return None
        else:
            found.append((last, given, outputs))
        if len(found) + len(waiting) > _MOST_CASES:
            return None
    if any(abs(weight) > 2**50 for _, given, _ in found for condition in given for weight in condition):
        return None
    conditions = [given for _, given, _ in found]
    forms = [_forms(given) for given in conditions]
    n_forms = max(map(len, forms), default=0)
    one = np.eye(n_forms, dtype=int)
    ties = [[(*form, 0, *-one[place]) for place, form in enumerate(own)] for own in forms]
    on_forms = [
        [
            (*[0] * n_tokens, condition[-1], *sign * one[place])
            for condition, (place, form), sign in product(given, enumerate(own), (1, -1))
            if condition[:-1] == tuple(sign * weight for weight in form)
        ]
        for given, own in zip(conditions, forms, strict=True)
    ]
    return Cases(
        np.array([last for last, _, _ in found], np.int64),
        np.array([holds for _, _, holds in found], bool).reshape(len(found), len(machine.outputs)),
        _filled(conditions, n_tokens + 1),
        _filled(ties, n_tokens + 1 + n_forms),
        _filled(on_forms, n_tokens + 1 + n_forms),
    )


def _forms(given: list[Condition]) -> list[tuple[int, ...]]:
    """The sums with weights of both signs, whose boundaries run between the axes. Each counts once."""
    sums = (condition[:-1] for condition in given if min(condition[:-1]) < 0 < max(condition[:-1]))
    return list(dict.fromkeys(max(form, tuple(-weight for weight in form)) for form in sums))[:_MOST_FORMS]


def _filled(lists: list[list[Condition]], size: int) -> Floats:
    array = np.zeros((len(lists), max(map(len, lists), default=0), size))
    for rows, conditions in zip(array, lists, strict=True):
        rows[: len(conditions)] = np.reshape(conditions, (-1, size))
    return array


def _values(
    machine: Machine, last: int, given: list[Condition], earlier: list[bool | Unknown] | None
) -> list[bool | Unknown]:
    """Each gate's value at a position with the token `last`, where the given conditions hold.

    `earlier` has the values one position back. If it is None, those are what is worked out.
    """
    is_last = earlier is not None
    values: list[bool | Unknown] = []
    for gate in machine.gates:
        value: bool | Unknown = None
        match gate:
            case IsToken(mask) if is_last or not mask:
                value = bool(mask >> last & 1)
            case And(left, right):
                first, second = _value_of(values, left), _value_of(values, right)
                if first is False or second is False:
                    value = False
                else:
                    value = second if first is True else first if second is True else first or second
            case AtLeast(total, bound, before) if is_last or not before:
                counted = machine.gates[total]
                assert isinstance(counted, Sum)
                if weights := _token_weights(machine, counted):
                    value = _truth((*weights, -bound - weights[last] * (before or not is_last)), given)
                elif earlier is not None and all(weight > 0 for weight, _ in counted.steps):
                    has_earlier = _truth((*[1] * len(machine.tokens), -2), given)
                    known = [values] * (not before) + [earlier] * (has_earlier is True)
                    value = _surely_reaches(counted, bound, known)
                    value = has_earlier if value is None and isinstance(has_earlier, tuple) else value
        values.append(value)
    return values


def _token_weights(machine: Machine, total: Sum) -> list[int] | None:
    """What each token adds, if the sum counts only tokens."""
    weights = [0] * len(machine.tokens)
    for weight, literal in total.steps:
        test = machine.gates[literal >> 1]
        if not isinstance(test, IsToken):
            return None
        for code in range(len(weights)):
            weights[code] += weight * ((test.mask >> code ^ literal) & 1)
    return weights


def _truth(condition: Condition, given: list[Condition]) -> bool | Condition:
    for truth, each in (True, condition), (False, _negated(condition)):
        if any(other[:-1] == each[:-1] and other[-1] <= each[-1] for other in given):
            return truth
    return condition


def _surely_reaches(total: Sum, bound: int, positions: list[list[bool | Unknown]]) -> bool | Unknown:
    """A sum that only grows has at least what these positions add. That settles a `historically` as false.

    Without it, Dyck's next tokens are proved only length by length.
    """
    steps = [(weight, _value_of(values, literal)) for values in positions for weight, literal in total.steps]
    if sum(weight for weight, value in steps if value is True) >= bound:
        return True
    return next((value for _, value in steps if isinstance(value, tuple)), None)


def _value_of(values: list[bool | Unknown], literal: int) -> bool | Unknown:
    value = values[literal >> 1]
    return value ^ bool(literal & 1) if isinstance(value, bool) else value


def _negated(condition: Condition) -> Condition:
    return (*(-weight for weight in condition[:-1]), -condition[-1] - 1)
