"""The inner loop of `descent`, for Numba: a depth-first search with a stack of its own, so that it can pause.

A *slot* is a kind and a size of tree, as one number. Uses of lines are packed, `USE_BITS` bits to a line.
"""

from typing import Any

from crasp.enumeration import operators as ops
from crasp.enumeration.kernel import TRUE

SIZE_BITS, USE_BITS = 5, 4
SIZE_MASK, USE_MASK = (1 << SIZE_BITS) - 1, (1 << USE_BITS) - 1
# An entry of a spine has an operator in its low bits, and a right operand above. END closes the spine.
OP_BITS = 5
OP_MASK = END = (1 << OP_BITS) - 1

# A frame says which tree is wanted: its slot, its greatest depth, the uses that it owes, and its goal.
SLOT, DEPTH, OWED, HOLDS, FAILS = range(5)
# Inside a sum the goal is the comparison's. OFFSET is the row of `offsets` with the later summands' total.
RELATION, CONSTANT, OFFSET = range(5, 8)
# The rest is how far its search has got: the rule, the segment of right operands, and the operand itself.
RULE, OP, SEGMENT, LAST_SEGMENT, RIGHT, LAST_RIGHT, OWED_LEFT = range(8, 15)
FIELDS = 15
# The columns of a rule. RIGHT_SLOT is -1 where it takes a constant.
OPERATOR, DEEPENS, LEFT_SLOT, RIGHT_SLOT, FIRST_CONSTANT, LAST_CONSTANT = range(6)
# A goal that nothing meets.
CLASH = 1, 1


def descend(
    root: Any,
    cursor: Any,
    frames: Any,
    offsets: Any,
    spines: Any,
    found: int,
    enough: int,
    rules: Any,
    first_rules: Any,
    segments: Any,
    first_segments: Any,
    first_rows: Any,
    values: Any,
    signatures: Any,
    weights: Any,
    past: Any,
    positions: Any,
) -> int:
    """Adds to the `found` spines until there are `enough`, or for a moment. Returns how many there now are.

    `root` is the first frame. `cursor` is the current frame, the choice of lines and the longest spine so
    far: -1, -1 and 0 at the start. A *segment* is the listed trees of one slot, depth and uses; its rows for
    choice c start at `first_rows[segment, c]`. The rest is the screen's.
    """
    everywhere, starts, longest = past[0], past[0] & ~past[1], positions.max()

    def from_first(bits: int) -> int:
        stride = 1
        while stride <= longest:
            bits, stride = bits | bits << stride & past[stride], 2 * stride
        return bits

    def up_to_last(bits: int) -> int:
        stride = 1
        while stride <= longest:
            bits, stride = bits | (bits & past[stride]) >> stride, 2 * stride
        return bits

    def still_owed(owed: int, uses: int, size: int) -> int:
        """What is owed after these uses, or -1 if a tree of this size has no room for that."""
        left, leaves, shift = 0, 0, 0
        while owed >> shift:
            missing = max(0, (owed >> shift & USE_MASK) - (uses >> shift & USE_MASK))
            left, leaves, shift = left | missing << shift, leaves + missing, shift + USE_BITS
        return left if 2 * leaves - 1 <= size else -1

    def next_operands(level: int, parent: int, choice: int) -> bool:
        """Moves to the next run of right operands, which may be empty. False after the last rule."""
        frames[level, RIGHT], frames[level, LAST_RIGHT] = 0, 0
        if frames[level, SEGMENT] < frames[level, LAST_SEGMENT]:
            segment = frames[level, SEGMENT] = frames[level, SEGMENT] + 1
            size = rules[frames[level, RULE], LEFT_SLOT] & SIZE_MASK
            frames[level, OWED_LEFT] = still_owed(frames[level, OWED], segments[segment, 1], size)
            if frames[level, OWED_LEFT] >= 0 and segments[segment, 0] <= frames[level, DEPTH]:
                frames[level, RIGHT] = first_rows[segment, choice] - 1
                frames[level, LAST_RIGHT] = first_rows[segment, choice + 1] - 1
            # Two like connectives in a row commute, so one order of their right operands is enough.
            if parent == frames[level, OP] and parent <= ops.EITHER:
                later = max(frames[level, RIGHT], frames[level - 1, RIGHT])
                frames[level, RIGHT] = min(later, frames[level, LAST_RIGHT])
            return True
        rule = frames[level, RULE] = frames[level, RULE] + 1
        if rule == first_rules[frames[level, SLOT] + 1]:
            return False
        op, right = rules[rule, OPERATOR], rules[rule, RIGHT_SLOT]
        frames[level, OP] = op
        # Under these parents the operator gives nothing that a smaller tree does not.
        is_wasted = parent == ops.NOT and (op == ops.NOT or op == ops.AT_LEAST or op == ops.BELOW)
        if is_wasted or parent == op == ops.HISTORICALLY or rules[rule, DEEPENS] > frames[level, DEPTH]:
            return True
        if right >= 0:
            frames[level, SEGMENT] = first_segments[right] - 1
            frames[level, LAST_SEGMENT] = first_segments[right + 1] - 1
        elif still_owed(frames[level, OWED], 0, rules[rule, LEFT_SLOT] & SIZE_MASK) >= 0:
            frames[level, OWED_LEFT] = frames[level, OWED]
            frames[level, RIGHT] = rules[rule, FIRST_CONSTANT] - 1
            frames[level, LAST_RIGHT] = rules[rule, LAST_CONSTANT]
        return True

    def goal_of_counted(level: int) -> tuple[int, int]:
        """Follows the least and the greatest count that the comparison's goal leaves possible."""
        holds, fails, least, most = 0, 0, 0, 0
        asked = frames[level, HOLDS] | frames[level, FAILS]
        relation, weight = frames[level, RELATION], frames[level, RIGHT]
        for bit in range(len(positions)):
            if positions[bit] == 0:
                least, most = 0, 0
            most += 1
            if asked >> bit & 1:
                lacking = frames[level, CONSTANT] - offsets[frames[level, OFFSET], bit]
                is_true = frames[level, HOLDS] >> bit & 1 == 1
                if relation == ops.EXACTLY and is_true:
                    least, most = max(least, -(-lacking // weight)), min(most, lacking // weight)
                elif relation != ops.EXACTLY and is_true == (relation == ops.AT_LEAST):
                    least = max(least, -(-lacking // weight))
                elif relation != ops.EXACTLY:
                    most = min(most, (lacking - 1) // weight)
                if least > most:
                    return CLASH
                holds |= (1 if least > positions[bit] else 0) << bit
                fails |= (1 if most == 0 else 0) << bit
        return up_to_last(holds), up_to_last(fails)

    def goal_of_left(level: int) -> tuple[int, int]:
        """What the left operand must meet for the frame to meet its goal."""
        op, right = frames[level, OP], frames[level, RIGHT]
        holds, fails = frames[level, HOLDS], frames[level, FAILS]
        # A connective with `true` or `false` is wasted.
        if op <= ops.EITHER and values[right] <= TRUE:
            return CLASH
        if op == ops.BOTH:
            return CLASH if holds & ~signatures[right] else (holds, fails & signatures[right])
        if op == ops.EITHER:
            return CLASH if fails & signatures[right] else (holds & ~signatures[right], fails)
        if op == ops.NOT:
            return fails, holds
        if op == ops.HISTORICALLY:
            so_far = up_to_last(holds)
            return so_far, fails & (so_far << 1 | starts)
        if op == ops.PREVIOUSLY:
            not_yet = up_to_last(fails) | starts
            return CLASH if holds & not_yet else ((holds & not_yet << 1) >> 1, (not_yet & ~starts) >> 1)
        if op == ops.AGO:
            distance = min(right, len(past) - 1)
            earlier = holds >> distance, (fails & past[distance]) >> distance
            return CLASH if holds & ~past[distance] else earlier
        if op == ops.COUNT or op == ops.TIMES:
            return goal_of_counted(level)
        return holds, fails

    def compared(level: int, signature: int) -> int:
        """The signature of the comparison around a count, or -1 as soon as it misses its goal."""
        truths, total, relation = 0, 0, frames[level, RELATION]
        holds, asked = frames[level, HOLDS], frames[level, HOLDS] | frames[level, FAILS]
        weight, offset = frames[level, RIGHT], frames[level, OFFSET]
        for bit in range(len(positions)):
            total = (total if positions[bit] else 0) + weight * (signature >> bit & 1)
            excess = total + offsets[offset, bit] - frames[level, CONSTANT]
            is_true = excess == 0 if relation == ops.EXACTLY else (excess >= 0) == (relation == ops.AT_LEAST)
            truths |= (1 if is_true else 0) << bit
            if ((truths ^ holds) & asked) >> bit & 1:
                return -1
        return truths

    def reaches_root(level: int, signature: int) -> bool:
        for above in range(level - 1, -1, -1):
            op, right = frames[above, OP], frames[above, RIGHT]
            if op == ops.BOTH:
                signature &= signatures[right]
            elif op == ops.EITHER:
                signature |= signatures[right]
            elif op == ops.NOT:
                signature ^= everywhere
            elif op == ops.HISTORICALLY:
                signature = from_first(signature ^ everywhere) ^ everywhere
            elif op == ops.PREVIOUSLY:
                signature = from_first(signature) << 1 & past[1]
            elif op == ops.AGO:
                signature = signature << min(right, len(past) - 1) & past[min(right, len(past) - 1)]
            elif op == ops.COUNT or op == ops.TIMES:
                signature = compared(above, signature)
            asked = frames[above, HOLDS] | frames[above, FAILS]
            if signature < 0 or signature & asked != frames[above, HOLDS]:
                return False
        return True

    level, choice, steps = cursor[0], cursor[1], 0
    while found < enough and steps < 1 << 23:
        steps += 4
        if level < 0:
            choice += 1
            if choice == first_rows.shape[1] - 1:
                break
            for field in range(FIELDS):
                frames[0, field] = root[field]
        else:
            if frames[level, RIGHT] == frames[level, LAST_RIGHT]:
                if not next_operands(level, frames[level - 1, OP] if level else ops.SAME, choice):
                    level -= 1
                continue
            frames[level, RIGHT] += 1
            holds, fails = goal_of_left(level)
            if holds & fails:
                continue
            op, rule, right = frames[level, OP], frames[level, RULE], frames[level, RIGHT]
            frames[level + 1, SLOT], frames[level + 1, OWED] = (
                rules[rule, LEFT_SLOT],
                frames[level, OWED_LEFT],
            )
            frames[level + 1, DEPTH] = frames[level, DEPTH] - rules[rule, DEEPENS]
            frames[level + 1, HOLDS], frames[level + 1, FAILS] = holds, fails
            for field in range(RELATION, OFFSET + 1):
                frames[level + 1, field] = frames[level, field]
            if ops.AT_LEAST <= op <= ops.EXACTLY:
                frames[level + 1, RELATION], frames[level + 1, CONSTANT] = op, right
                frames[level + 1, OFFSET] = 0
            elif op == ops.PLUS or op == ops.MINUS:
                total, weight = 0, weights[right] * (1 if op == ops.PLUS else -1)
                for bit in range(len(positions)):
                    total = (total if positions[bit] else 0) + weight * (signatures[right] >> bit & 1)
                    offsets[level + 1, bit] = offsets[frames[level, OFFSET], bit] + total
                frames[level + 1, OFFSET] = level + 1

        level += 1
        slot, holds = frames[level, SLOT], frames[level, HOLDS]
        asked = holds | frames[level, FAILS]
        frames[level, RULE] = first_rules[slot] - 1
        for field in range(SEGMENT, LAST_RIGHT + 1):
            frames[level, field] = 0
        # A spine ends in a listed formula. Listed summands serve only as right operands.
        for segment in range(first_segments[slot], first_segments[slot + 1] if slot <= SIZE_MASK else 0):
            is_paid = still_owed(frames[level, OWED], segments[segment, 1], 0) == 0
            if not is_paid or segments[segment, 0] > frames[level, DEPTH]:
                continue
            steps += first_rows[segment, choice + 1] - first_rows[segment, choice]
            for row in range(first_rows[segment, choice], first_rows[segment, choice + 1]):
                if signatures[row] & asked == holds and reaches_root(level, signatures[row]):
                    spines[0, found], spines[level + 1, found] = row, END
                    for above in range(level):
                        spines[level - above, found] = frames[above, RIGHT] << OP_BITS | frames[above, OP]
                    found, cursor[2] = found + 1, max(cursor[2], level)
    cursor[0], cursor[1] = level, choice
    return found
