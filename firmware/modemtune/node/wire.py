"""The bytes that nodes put in front of data, and their reports. See docs/node-protocol.md."""

from modemtune.viper import const

# The first byte: two bits of revision, one of EACH, two of kind and three of claim.
REVISION = const(0x80)
REVISION_BITS = const(0xC0)
EACH = const(0x20)  # the sender listens after its next packet, which can be answered if it fails
ANSWERS_DATA = const(0x20)  # the same bit in a report: the last packet covered asked for it
DATA = const(0x00)
ASK = const(0x08)  # data, and then the sender listens
POLL = const(0x10)
REPORT = const(0x18)
KIND_BITS = const(0x18)
CLAIM_BITS = const(0x07)

DATA_HEAD = const(2)  # bytes: the first, and the packet's number
POLL_HEAD = const(3)  # and how many packets the report must cover
FROM_BEFORE_SLEEP = const(0x80)  # a bit of that count
REPORT_HEAD = const(5)  # the first, the last number covered, how many, seconds awake, the SNR

WINDOW = const(120)  # the most packets that await a report: under half of all numbers
MOST_SECONDS = const(255)


def claim_of(ms: int) -> int:
    """Return the least claim that keeps the water for so long, or the longest."""
    claim = 1
    while claim < CLAIM_BITS and claimed_ms(claim) < ms:
        claim += 1
    return claim


def claimed_ms(claim: int) -> int:
    return 2000 << claim if claim else 0
