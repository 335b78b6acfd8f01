"""The control messages and the tag of a data packet, specified in docs/modem.md.

A message is four 16-bit words: kind and scheme, batch number, and two that depend on the kind.
"""

from struct import pack, unpack

from modemtune.viper import const

ANNOUNCE = const(1)  # the words are the halves of `Terms.digest`
CONFIRM = const(2)  # the packets counted in the batch before, and the receiver's life
REFUSE = const(3)  # the halves of the receiver's own digest

UNKNOWN = const(0xFFFF)  # in place of a count, from a receiver that has just started
TAG_BITS = const(10)  # a tag is the low bits of a batch number, then the packet's place in it
MAX_BATCH = const(1 << TAG_BITS)


def encode(kind: int, scheme: int, batch: int, first: int, second: int) -> bytes:
    return pack(">HHHH", kind << 12 | scheme, batch, first, second)


def decode(message: bytes) -> "tuple[int, int, int, int, int]":
    """Return the arguments of `encode`. A message of the wrong length is of no known kind."""
    head, batch, first, second = unpack(">HHHH", message if len(message) == 8 else bytes(8))
    return head >> 12, head & 0xFFF, batch, first, second


def following(batch: int) -> int:
    return (batch + 1) & 0xFFFF


def is_newer(batch: int, than: int) -> bool:
    """Compare batch numbers, which wrap. Sender and receiver must judge alike."""
    return 0 < (batch - than) & 0xFFFF < 0x8000


def first_tag(batch: int) -> int:
    return batch << TAG_BITS & 0xFFFF
