"""Successive interference cancellation, written to be obviously right. The C is checked by it."""

from collections.abc import Callable, Collection, Sequence

# Whether a packet can be taken from a slot, given the packets in it and those already decoded.
Rule = Callable[[int, int, set[int], set[int]], bool]


def detection(mud: int = 1) -> Rule:
    """A slot gives its packets if at most `mud` are left in it."""
    return lambda packet, slot, members, decoded: len(members - decoded) <= mud


def capture(
    power: Callable[[int, int], float], noise: float, threshold: float, residual: float
) -> Rule:
    """A slot gives a packet whose SINR reaches `threshold`, with `power(packet, slot)`."""

    def is_strong(packet: int, slot: int, members: set[int], decoded: set[int]) -> bool:
        interference = sum(
            power(other, slot) * (residual if other in decoded else 1)
            for other in members - {packet}
        )
        return power(packet, slot) >= threshold * (noise + interference)

    return is_strong


def peel(
    placements: Sequence[Collection[int]],
    rule: Rule,
    iterations: int | None = None,
    jammed: Collection[int] = (),
) -> list[bool]:
    """Return whether each packet is decoded. `placements` has one list of slots per packet."""
    members: dict[int, set[int]] = {}
    for packet, slots in enumerate(placements):
        for slot in slots:
            members.setdefault(slot, set()).add(packet)
    decoded: set[int] = set()
    for _ in range(len(placements) if iterations is None else iterations):
        found = {
            packet
            for slot in members.keys() - jammed
            for packet in members[slot] - decoded
            if rule(packet, slot, members[slot], decoded)
        }
        if not found:
            break
        decoded |= found
    return [packet in decoded for packet in range(len(placements))]
