"""The envelope of a saved tuner, specified in docs/stored-format.md.

A state is two lists of blocks of integers. *Evidence* is what the channel did, and any policy can
open it. *Derived* blocks are what one policy made of it, and only that policy reads them.
"""

from array import array
from binascii import crc32

from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    Blocks = list[array[int]]

LINK = const(1)
IRSA = const(2)
_VERSION = const(1)
_MAGIC = b"MTUN"


def _append(pieces: "list[bytearray]", numbers: "Iterable[int]") -> None:
    """Encode numbers in short pieces: a board's heap may have room for only one long run."""
    piece = pieces[-1]
    for number in numbers:
        if len(piece) > 120:
            piece = bytearray()
            pieces.append(piece)
        number = number * 2 if number >= 0 else -number * 2 - 1
        while number > 127:
            piece.append(number & 127 | 128)
            number >>= 7
        piece.append(number)


def _checksum(pieces: "list[bytearray]") -> int:
    checksum = 0
    for piece in pieces:
        checksum = crc32(piece, checksum)
    return checksum


def _numbers(data: memoryview) -> "Iterator[int]":
    number = shift = 0
    for byte in data:
        number |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield -(number + 1 >> 1) if number & 1 else number >> 1
            number = shift = 0


def digest(numbers: "Iterable[int]") -> int:
    """Return a 32-bit fingerprint of integers, the same on every port."""
    pieces = [bytearray()]
    _append(pieces, numbers)
    return _checksum(pieces)


def seal(
    kind: int,
    made_for: int,
    policy: int,
    evidence: "Sequence[Sequence[int]]",
    derived: "Sequence[Sequence[int]]",
) -> bytes:
    """Return a state. `made_for` is the digest of the arms, `policy` says who reads `derived`."""
    pieces = [bytearray(_MAGIC)]
    _append(pieces, (_VERSION, kind, made_for, policy))
    for blocks in (evidence, derived):
        _append(pieces, (len(blocks),))
        for block in blocks:
            _append(pieces, (len(block),))
            _append(pieces, block)
    pieces[-1].extend(_checksum(pieces).to_bytes(4, "little"))
    return b"".join(map(bytes, pieces))


def unseal(data: bytes, kind: int, made_for: int) -> "tuple[int, Blocks, Blocks]":
    """Return the policy, evidence and derived blocks, or raise ValueError with the cause."""
    body = memoryview(data)[:-4]
    if bytes(body[:4]) != _MAGIC:
        raise ValueError("not a saved tuner state")
    if crc32(body) != int.from_bytes(data[-4:], "little"):
        raise ValueError("the saved state is damaged: its checksum does not match")
    numbers = _numbers(body[4:])
    try:
        if next(numbers) != _VERSION:
            raise ValueError("the saved state is from a later release")
        if next(numbers) != kind:
            raise ValueError("the saved state is from the other kind of tuner")
        if next(numbers) != made_for:
            raise ValueError("the saved state was made for other schemes")
        return next(numbers), _blocks(numbers), _blocks(numbers)
    except (StopIteration, OverflowError):
        raise ValueError("the saved state is damaged: its blocks are malformed")  # noqa: B904


def _blocks(numbers: "Iterator[int]") -> "Blocks":
    blocks = []
    for _ in range(next(numbers)):
        block = array("i")
        for _ in range(next(numbers)):
            block.append(next(numbers))
        blocks.append(block)
    return blocks
