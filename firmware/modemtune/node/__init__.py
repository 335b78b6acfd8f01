"""A node that sends to and receives from any peers over one modem. See docs/modem.md.

It does no I/O and reads no clock. A node that only receives loads no tuner.
"""

from modemtune.checks import whole
from modemtune.fixed import Random
from modemtune.modems.modem import Packet
from modemtune.node import wire
from modemtune.node.floor import Floor
from modemtune.node.incoming import Incoming
from modemtune.session import round_trip, shared
from modemtune.ticks import FOR_EVER_MS, elapsed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from modemtune.link import LinkTuner
    from modemtune.modems.modem import Modem
    from modemtune.node.outgoing import Outgoing
    from modemtune.node.saving import Saved
    from modemtune.node.sending import Frames, Sending
    from modemtune.schemes import Schemes


class Node:
    def __init__(
        self,
        modem: "Modem",
        schemes: "Schemes | None" = None,
        safe: int = 0,
        round_trip_ms: int = 6000,
        options: "Mapping[str, Any] | None" = None,
        on_receipt: "Callable[[int, int, bool | None], object] | None" = None,
    ) -> None:
        self.modem = modem
        self.problem: str | None = None  # the last thing that went wrong with a peer
        self._stated, self._options, self._on_receipt = schemes, options or {}, on_receipt
        self._safe = whole("safe", safe, 0, len(schemes or modem.modes) - 1)
        self._round_trip_ms = whole("round_trip_ms", round_trip_ms, 1, round_trip.LONGEST_MS)
        if self._safe_mode()[1] < 8 or min(mode[1] for mode in modem.modes) <= wire.POLL_HEAD:
            raise ValueError("a packet must hold 8 bytes on the safe scheme, and 4 on any other")
        self._random = Random(modem.address)
        self._floor = Floor(self._round_trip_ms, self._random)
        self._incoming: dict[int, Incoming] = {}
        self._sending: Sending | None = None
        self._saved: Saved | None = None  # what a restored state holds of peers not yet sent to
        self._wanted: dict[int, int] = {}  # peers that there is data for, and ms until that lapses
        self._receipts: list[tuple[int, int, bool | None]] = []
        self._on_air: Outgoing | None = None
        self.has_places = False  # whether a restored state says where the links are: see Store
        self._answer: tuple[int, bytes | None] | None = None  # a peer, and a refusal or None
        self._now: int | None = None
        self._awake_ms = self._restored_ms = 0  # the second is the age of `_saved`

    def step(self, now: int) -> "Packet | None":
        """Do what is due, after the modem's `feed`. Return a packet of data, if one has come."""
        ms = 0 if self._now is None else min(elapsed(now, self._now), FOR_EVER_MS)
        self._now = now
        self._awake_ms = min(self._awake_ms + ms, 1000 * wire.MOST_SECONDS)
        self._tick(ms)
        data = None
        while not data and (packet := self.modem.receive()):
            data = self._hear(packet)
        if self._answer and self.modem.is_ready():
            self._reply(*self._answer)
        if self._sending:
            self._carry_on(self._sending)
        if self._wanted:
            self._wanted = {peer: left - ms for peer, left in self._wanted.items() if left > ms}
        while self._receipts and self._on_receipt:  # last, so that it may call `send`
            self._on_receipt(*self._receipts.pop(0))
        return data

    def elapse(self, ms: int) -> None:
        """Take the time spent in a sleep that stopped the clock. Call it after `restore`."""
        self._tick(min(whole("ms", ms, 0, 1 << 42), FOR_EVER_MS))

    def room(self, peer: int) -> int:
        """Say that there is data for a peer. Return how many bytes can go now: 0 to wait."""
        self._wanted[whole("peer", peer, 0, 254)] = self._round_trip_ms
        sending = self._sending or self._start_sending()
        link = sending.peers.get(peer)
        if not link:
            return 0
        link.is_wanted = True
        if not (link is sending.active and link.is_due() and self._may_send()):
            return 0
        offer = link.offer()
        return sending.frames[offer[0]][1] - offer[1] if offer else 0

    def send(self, peer: int, data: bytes, last: bool = False) -> "int | None":
        """Send what `room` has just allowed. Return the number that its receipt will bear.

        With `last`, no more is to follow soon, and the report is asked for at once.
        """
        room = self.room(peer)
        if not 0 < len(data) <= room:
            raise ValueError(f"there is room for {room} bytes, and the packet has {len(data)}")
        sending = self._sending
        assert sending
        link = sending.peers[peer]
        offer = link.offer()
        assert offer
        head, number = link.head(last)
        self.modem.send(peer, sending.frames[offer[0]][0], head + data)
        self._on_air, sending.is_served = link, True
        del self._wanted[peer]
        return number

    def frames(self) -> "Frames":
        """Return each scheme's mode, bytes and ms, once the modem has been timed."""
        return self._sending.frames if self._sending else self._saved.frames if self._saved else ()

    def link(self, peer: int) -> "Outgoing | None":
        """Return the state of sending to a peer, with its tuner, once there is one."""
        return self._sending.peers.get(peer) if self._sending else None

    def is_idle(self) -> bool:
        """Return whether nothing is under way or awaited, so that the node can sleep."""
        links = self._sending.peers.values() if self._sending else ()
        is_busy = self._answer or self.modem.is_sending() or self.modem.is_receiving()
        return self.modem.is_down or (not is_busy and all(link.is_settled() for link in links))

    def new_tuner(self, schemes: "Schemes", peer: int) -> "LinkTuner":
        """Make a peer's tuner. Override it to set limits, or a policy of your own."""
        from modemtune.link import LinkTuner

        options: dict[str, Any] = {"seed": self.modem.address << 8 | peer}
        options.update(self._options)
        return LinkTuner(schemes, **options)

    # Hearing

    def _tick(self, ms: int) -> None:
        self._floor.tick(ms)
        if self._saved:
            self._restored_ms = min(self._restored_ms + ms, FOR_EVER_MS)
        if self._sending:
            is_on_air = self.modem.is_sending()
            if self._on_air and not is_on_air:
                if not self.modem.took_ms:
                    self._on_air.retract()
                self._on_air = None
            for peer, link in self._sending.peers.items():
                link.is_wanted = peer in self._wanted
                link.tick(ms, is_on_air)

    def _hear(self, packet: Packet) -> "Packet | None":
        source, data, floor = packet.source, packet.data, self._floor
        if source is None or data == b"":
            floor.be_careful()
            return None
        floor.notice(source)
        link = self.link(source)
        is_mine = packet.destination == self.modem.address
        is_ours = data and len(data) > 1 and data[0] & wire.REVISION_BITS == wire.REVISION
        if is_mine and data and is_ours and data[0] & wire.KIND_BITS == wire.REPORT:
            if link and len(data) >= wire.REPORT_HEAD:
                floor.take_answer(link.claim, data[0] & wire.CLAIM_BITS)
                link.hear(data, packet.snr_db)
            return None
        if link:
            link.ledger.catch_up(packet.snr_db)
        if data and is_ours:
            floor.overhear(data[0])
            return self._take(source, data, packet) if is_mine else None
        if not is_mine:
            floor.be_careful()
        elif data:
            self._meet_stranger(source, data)
        # A packet that fails while a report is awaited is most likely that report.
        elif not (link and link.is_engaged()):
            may_be_poll = packet.mode in (None, self._safe_mode()[0])
            if self._from(source).fail(packet.snr_db, may_be_poll):
                self._answer = source, None
        return None

    def _from(self, peer: int) -> Incoming:
        if peer not in self._incoming:
            self._incoming[peer] = Incoming()
        return self._incoming[peer]

    def _take(self, source: int, message: bytes, packet: Packet) -> "Packet | None":
        kind = message[0] & wire.KIND_BITS
        head = wire.POLL_HEAD if kind == wire.POLL else wire.DATA_HEAD
        if len(message) < head:
            return None
        is_new = self._from(source).hear(message, packet.snr_db)
        if kind != wire.DATA:
            self._answer = source, None
        packet.data = message[head:]
        return packet if packet.data and is_new else None

    def _meet_stranger(self, source: int, message: bytes) -> None:
        """Every release refuses in the same eight bytes, and never answers them."""
        self.problem = f"node {source} runs another release of modemtune, or another program"
        if not shared.is_refusal(message):
            self._answer = source, shared.refusal(message)
        elif link := self.link(source):
            link.refuse()

    # Speaking

    def _reply(self, peer: int, message: "bytes | None") -> None:
        if not message:
            incoming = self._incoming[peer]
            claim = self._floor.grant(peer, incoming.head, bool(self._wanted))
            message = incoming.report(claim, self._awake_ms // 1000, self._safe_mode()[1])
        self._answer = None
        self._send_safely(peer, message)

    def _send_safely(self, peer: int, message: bytes) -> None:
        """Send once: a late question or answer would only meet the other end's next."""
        self.modem.send(peer, self._safe_mode()[0], message, 1)

    def _safe_mode(self) -> "tuple[int, int, int]":
        modes = self.modem.modes  # which a modem may list anew
        return modes[self._safe if self._safe < len(modes) else 0]

    def _may_send(self) -> bool:
        return self.modem.is_ready() and not self._answer and self._floor.is_free()

    def _start_sending(self) -> "Sending":
        from modemtune.node.sending import Sending

        self._sending = Sending(self.modem, self._stated, self.frames())
        return self._sending

    def _carry_on(self, sending: "Sending") -> None:
        floor = self._floor
        if not sending.schemes:
            sending.measure(floor.is_free() and not self._answer)
            if sending.schemes and self._stated and len(sending.schemes) != len(self._stated):
                self.problem = (
                    f"the modem has {len(sending.schemes)} modes and the scenario"
                    + f" {len(self._stated)}, so its powers and SNRs are not used"
                )
        for peer in sorted(self._wanted):
            if sending.schemes and peer not in sending.peers:
                sending.peers[peer] = self._open(sending.schemes, peer)
        if floor.is_taken():
            for peer in self._wanted:
                if waiting := sending.peers.get(peer):
                    waiting.defer(floor.is_free())
        sending.take_turns()
        link = sending.active
        if link and link.is_due() and self._may_send() and (poll := link.poll()):
            self._send_safely(sending.address, poll)
            sending.is_served = True

    def _open(self, schemes: "Schemes", peer: int) -> "Outgoing":
        from modemtune.node.outgoing import Outgoing

        def on_receipt(number: int, arrived: "bool | None") -> None:
            if self._on_receipt:
                self._receipts.append((peer, number, arrived))

        tuner, safe = self.new_tuner(schemes, peer), self._safe if self._safe < len(schemes) else 0
        link = Outgoing(tuner, safe, self._round_trip_ms, self._random, on_receipt)
        if self._saved:
            try:
                self._saved.hand_over(peer, link)
            except ValueError as error:
                self.problem = f"the tuner for node {peer} starts afresh: {error}"
        link.tick(self._restored_ms, False)
        link.is_wanted = True
        return link

    # Saving

    def save(self) -> bytes:
        """Return everything learned, and each link's place, for a node that is about to sleep."""
        return self._save(True)

    def checkpoint(self) -> bytes:
        """As `save`, for a program that carries on, so that the links' places would go stale."""
        return self._save(False)

    def _save(self, has_places: bool) -> bytes:
        from modemtune.node.saving import Saved

        saved = Saved()
        saved.gather(self._saved, self._sending, self._incoming, self._restored_ms, has_places)
        return saved.write(self._stated)

    def restore(self, data: bytes) -> None:
        """Continue from `save`, or start every peer from a link tuner's state.

        Raise ValueError, and change nothing, if the data does not fit.
        """
        from modemtune.node.saving import Saved

        saved = Saved()
        saved.read(data, self._stated)
        self.has_places, self._on_air = saved.has_places(), None
        self._saved, self._sending, self._incoming = saved, None, saved.take_incoming()
