"""Sets of a table's transitions, as integers with bit `state * width + code` for each member.

A set of states is an integer too, or flags: bytes with a 0 or a 1 for each.
"""

from collections.abc import Iterable, Sequence

_TO_DIGITS, _FROM_DIGITS = bytes.maketrans(b"\0\1", b"01"), bytes.maketrans(b"01", b"\0\1")


def from_flags(flags: Iterable[int]) -> int:
    return int(bytes(flags).translate(_TO_DIGITS)[::-1], 2)


def from_members(members: Sequence[int]) -> int:
    packed = bytearray(max(members, default=0) // 8 + 1)
    for member in members:
        packed[member >> 3] |= 1 << (member & 7)
    return int.from_bytes(packed, "little")


def as_flags(members: int) -> bytes:
    """The flags end at the last member."""
    return f"{members:b}".encode().translate(_FROM_DIGITS)[::-1]


def out_of(states: bytes | bytearray, width: int) -> int:
    """The transitions that start in the flagged states."""
    return int(states[::-1].replace(b"\0", b"0" * width).replace(b"\1", b"1" * width), 2)


def union(sets: Iterable[int]) -> int:
    members = 0
    for one in sets:
        members |= one
    return members
