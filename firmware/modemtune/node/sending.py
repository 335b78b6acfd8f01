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
        self._modem, self._stated, self.frames = modem, stated, frames
        self.schemes: Schemes | None = None  # until the modem has been timed, or checked
        self.peers: dict[int, Outgoing] = {}
        self.active: Outgoing | None = None  # the peer whose turn it is
        self.address = 0  # that peer's
        self.is_served = False  # whether it has transmitted in this turn
        self._timer = FrameTimer(modem, _sizes(stated))

    def measure(self, may_send: bool) -> None:
        if self.frames and self._modem.is_ready():  # they were saved, perhaps with another modem
            most = {mode: size for mode, size, _ in self._modem.modes}
            if any(size > most.get(mode, 0) for mode, size, _ in self.frames):
                self.frames = ()
        if not self.frames and self._timer.step(may_send):
            self.frames = self._timer.frames
        if self.frames and self._modem.is_ready():
            self.schemes = _table(self._stated, self.frames)

    def take_turns(self) -> None:
        """Give the modem to the next peer that needs it, unless the present one is using it."""
        active = self.active
        if active and (len(self.peers) == 1 or active.is_engaged()):
            return
        if active and active.is_due() and not self.is_served:
            return
        due = sorted(address for address in self.peers if self.peers[address].is_due())
        if due:
            self.address = ([address for address in due if address > self.address] or due)[0]
            self.active, self.is_served = self.peers[self.address], False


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
