"""A node's sending side: the modem's frame table, and the peers, who take turns at the modem."""

from modemtune.modems.timing import FrameTimer
from modemtune.node import wire
from modemtune.schemes import Objective, frame_table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from modemtune.modems.modem import Modem
    from modemtune.node.outgoing import Outgoing
    from modemtune.schemes import Schemes

    Frames = Sequence[tuple[int, int, int]]


class Sending:
    def __init__(self, modem: "Modem", stated: "Schemes | None", frames: "Frames") -> None:
        self._stated, self.frames = stated, frames
        self.schemes = _table(stated, frames) if frames else None
        self.peers: dict[int, Outgoing] = {}
        self.active: Outgoing | None = None  # the peer whose turn it is
        self.address = 0  # that peer's
        self._timer = FrameTimer(modem, _sizes(stated))

    def measure(self, may_send: bool) -> None:
        if self._timer.step(may_send):
            self.frames = self._timer.frames
            self.schemes = _table(self._stated, self.frames)

    def take_turns(self) -> None:
        """Give the modem to the next peer that needs it, unless the present one is using it."""
        if self.active and (len(self.peers) == 1 or self.active.is_engaged()):
            return
        due = sorted(address for address in self.peers if self.peers[address].is_due())
        if due:
            self.address = ([address for address in due if address > self.address] or due)[0]
            self.active = self.peers[self.address]


def _sizes(stated: "Schemes | None") -> "list[int]":
    """Return the bytes that the user's own frames take, with a packet's head."""
    if stated is None or not stated.sized:
        return []
    fractions = map(stated.frame_fraction, range(len(stated)))
    return [max(bits // parts // 8, 2) + wire.DATA_HEAD for bits, _, parts in fractions]


def _table(stated: "Schemes | None", frames: "Frames") -> "Schemes":
    """Return the modem's frames, with all that the user's table adds to them."""
    payloads = [(8 * (size - wire.DATA_HEAD), ms) for _, size, ms in frames]
    goal = stated.objective if stated else Objective()
    goal = Objective(None, 0, goal.turnaround_ms, goal.per_joule, goal.listen_mw)
    if stated and len(stated) == len(frames):
        return stated.with_frames(payloads, goal)
    return frame_table(payloads, None, goal)
