"""A node's saved state, specified in docs/stored-format.md: its own numbers, then its tuners'."""

from struct import pack, unpack_from

from modemtune import state
from modemtune.node.incoming import Incoming
from modemtune.ticks import FOR_EVER_MS
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.node.outgoing import Outgoing
    from modemtune.node.sending import Frames, Sending
    from modemtune.schemes import Schemes

_ANY_PEER = const(256)  # in place of an address, for a tuner's state that new peers start from
_NODE = const(3)  # a kind of state
_MAGIC = b"MTND"
_OUTGOING = const(0)
_INCOMING = const(1)
_OWED = const(3)  # the word of a link's memory that holds time for its tuner


class Saved:
    """All that a node keeps. Each dictionary is by a peer's address."""

    def __init__(self) -> None:
        self.frames: Frames = ()
        self._tuners: dict[int, bytes] = {}
        self._outgoing: dict[int, Sequence[int]] = {}
        self._incoming: dict[int, Sequence[int]] = {}

    def gather(
        self,
        unused: "Saved | None",
        sending: "Sending | None",
        incoming: "dict[int, Incoming]",
        unused_ms: int,
        has_places: bool,
    ) -> None:
        """Take a node's present state, and what it has yet to use of the one that it restored."""
        if unused:
            self.frames = unused.frames
            self._tuners.update(unused._tuners)
            for peer, memory in unused._outgoing.items():
                self._outgoing[peer] = later = list(memory)
                later[_OWED] = min(later[_OWED] + unused_ms, FOR_EVER_MS)
        if sending:
            self.frames = sending.frames
            for peer, link in sending.peers.items():
                self._tuners[peer], self._outgoing[peer] = link.tuner.save(), link.memory()
        self._incoming = {peer: incoming[peer].memory for peer in incoming}
        if not has_places:
            self._outgoing, self._incoming = {}, {}

    def hand_over(self, peer: int, link: "Outgoing") -> None:
        """Give a new link what was kept for it. Raise ValueError if its tuner refuses that."""
        memory = self._outgoing.pop(peer, None)
        if data := self._tuners.pop(peer, None) or self._tuners.get(_ANY_PEER):
            link.tuner.restore(data)
        if memory:
            link.wake(memory)

    def has_places(self) -> bool:
        return bool(self._outgoing or self._incoming)

    def take_incoming(self) -> "dict[int, Incoming]":
        memories, self._incoming = self._incoming, {}
        return {peer: Incoming(memories[peer]) for peer in memories}

    def write(self, schemes: "Schemes | None") -> bytes:
        peers = sorted(self._tuners)
        blocks = [[number for frame in self.frames for number in frame], peers]
        for side, memories in (_OUTGOING, self._outgoing), (_INCOMING, self._incoming):
            blocks += [[side, peer] + list(memories[peer]) for peer in sorted(memories)]
        made_for, reader = _digests(schemes)
        parts = [state.seal(_NODE, made_for, reader, blocks, ())]
        parts += [self._tuners[peer] for peer in peers]
        return _MAGIC + b"".join(pack("<I", len(part)) + part for part in parts)

    def read(self, data: bytes, schemes: "Schemes | None") -> None:
        """Open a node's state or a link tuner's. Raise ValueError if it does not fit."""
        made_for, reader = _digests(schemes)
        if data[:4] != _MAGIC:
            state.unseal(data, state.LINK, made_for)
            self._tuners[_ANY_PEER] = data
            return
        parts = _parts(data)
        written_by, blocks, _ = state.unseal(parts[0], _NODE, made_for)
        flat, peers = blocks[0], blocks[1]
        if len(peers) != len(parts) - 1:
            raise ValueError("the saved state is damaged: a tuner's part is missing")
        self._tuners = dict(zip(peers, parts[1:]))
        for block in blocks[2:]:
            (self._incoming if block[0] == _INCOMING else self._outgoing)[block[1]] = block[2:]
        if written_by == reader:
            self.frames = [(flat[i], flat[i + 1], flat[i + 2]) for i in range(0, len(flat), 3)]
        else:  # the frames' sizes may have changed
            self._outgoing = {}


def _digests(schemes: "Schemes | None") -> "tuple[int, int]":
    return (schemes.digest(), state.digest(schemes.numbers())) if schemes else (0, 0)


def _parts(data: bytes) -> "list[bytes]":
    parts, start = [], len(_MAGIC)
    while start + 4 <= len(data):
        end = start + 4 + unpack_from("<I", data, start)[0]
        parts.append(data[start + 4 : end])
        start = end
    if start != len(data) or not parts:
        raise ValueError("the saved state is damaged: its parts do not add up")
    return parts
