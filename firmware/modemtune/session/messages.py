"""The control messages and the tag of a data packet, specified in docs/announcing.md.

A message is four 16-bit words: kind and scheme, batch number, and two that depend on the kind.
"""

from struct import pack, unpack_from

from modemtune.session.shared import pack_snr, unpack_snr
from modemtune.viper import const

ANNOUNCE = const(1)  # the words are `Terms.digest` and the sender's silence
REFUSE = const(3)  # made by `shared.refusal`
CONFIRM = const(4)  # the count of the batch before, its SNR, and the receiver's life
ANNOUNCE_FOR_RECEIPTS = const(5)  # its confirmation ends in a bit for each packet of that batch

UNKNOWN = const(0x7FF)  # in place of a count, from a receiver that has just started
MAX_RECEIPTS = const(64)
TAG_BITS = const(10)  # a tag is the low bits of a batch number, then the packet's place in it
MAX_BATCH = const(1 << TAG_BITS)


def encode(kind: int, scheme: int, batch: int, first: int, second: int) -> bytes:
    return pack(">HHHH", kind << 12 | scheme, batch, first, second)


def decode(message: bytes) -> "tuple[int, int, int, int, int]":
    """Return the arguments of `encode`. A message of the wrong length is of no known kind."""
    most = 8 + MAX_RECEIPTS // 8 if message and message[0] >> 4 == CONFIRM else 8
    head, batch, first, second = unpack_from(
        ">HHHH", message if 8 <= len(message) <= most else bytes(8)
    )
    return head >> 12, head & 0xFFF, batch, first, second


def pack_result(count: int, snr_db: "int | None", life: int) -> "tuple[int, int]":
    """Return a confirmation's last two words: 11 bits of count, 7 of SNR and 14 of life."""
    snr = pack_snr(snr_db)
    return count << 5 | snr >> 2, (snr & 3) << 14 | life & 0x3FFF


def unpack_result(first: int, second: int) -> "tuple[int, int | None, int]":
    return first >> 5, unpack_snr((first & 31) << 2 | second >> 14), second & 0x3FFF


def pack_duration(ms: int) -> int:
    """Return up to a day in 16 bits, rounded down: 4 of shift, then the 12 highest."""
    shift = 0
    while ms >> shift + 12:
        shift += 1
    return shift << 12 | ms >> shift


def unpack_duration(word: int) -> int:
    return (word & 0xFFF) << (word >> 12)


def following(batch: int) -> int:
    return (batch + 1) & 0xFFFF


def is_newer(batch: int, than: int) -> bool:
    """Compare batch numbers, which wrap. Sender and receiver must judge alike."""
    return 0 < (batch - than) & 0xFFFF < 0x8000


def first_tag(batch: int) -> int:
    return batch << TAG_BITS & 0xFFFF
