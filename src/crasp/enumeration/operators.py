"""The operators that trees are built with. They are plain numbers, which Numba's loops can compare."""

# The right operand is a behaviour up to MINUS, and a constant from there on.
BOTH, EITHER, PLUS, MINUS, NOT, TIMES, IS_NEGATIVE = range(7)
# The constant is what the sum still lacks. It is 1 for the two temporal operators.
AT_LEAST, BELOW, EXACTLY, PREVIOUSLY, HISTORICALLY = range(7, 12)
# A period's left operand is its remainder. COUNT and SAME leave the behaviour as it is.
AGO, PERIOD, COUNT, SAME = range(12, 16)

RELATIONS = AT_LEAST, BELOW, EXACTLY
DEEPENING = COUNT, TIMES, PREVIOUSLY, HISTORICALLY, AGO
