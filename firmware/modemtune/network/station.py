"""A base station on a modem: beacon, listen, learn, and again. It does no I/O.

| State | Ends when | Next |
| --- | --- | --- |
| between frames | the modem is ready, and takes the beacon | announcing |
| announcing | the beacon has gone out; or the modem gave up | listening; or between frames |
| listening | the last slot is in, and the modem has no more to report | between frames |

Sources time their slots from the beacon, so one that goes out late does no harm.
"""

from modemtune.irsa.tuner import IrsaTuner
from modemtune.network.plan import HEADER_BYTES, STATION, number_in
from modemtune.ticks import elapsed
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from modemtune.modems.modem import Modem, Packet
    from modemtune.network.plan import Plan
    from modemtune.store import Store

_BETWEEN_FRAMES = const(0)
_ANNOUNCING = const(1)
_LISTENING = const(2)

_QUIET_MS = const(1000)  # after the last slot and the last new packet, for the modem to report more


class Station:
    """`options` are IrsaTuner's, but for `cancellation`, which follows from the modem."""

    def __init__(self, modem: "Modem", plan: "Plan", options: "Mapping[str, Any]") -> None:
        if modem.address != STATION:
            raise ValueError(f"the station's address must be {STATION}")
        self._modem, self._plan, self._frames = modem, plan, plan.frames()
        modem.most_unread += 4 * plan.slots  # one cancellation can free a whole frame's replicas
        self._cancel = getattr(modem, "cancel", None)
        self._options = options = dict(options)
        options["cancellation"] = int(self._cancel is not None)
        self.tuner = IrsaTuner(**options)
        self.problem: str | None = None  # the last thing that went wrong
        self._misfit = ""  # the last one named
        self.frame = 0  # how many have ended
        self.decoded: list[int] = []  # from each source, in the last frame that ended
        self._state = _BETWEEN_FRAMES
        self._arm = self._began_at = self._last_ms = 0
        self._beacon, self._sources = b"", 0  # this frame's
        self._heard: dict[int, set[int]] = {}  # its packets, by source

    def restore(self, store: "Store") -> bool:
        """Take up what the tuner had learned, but with today's sources, which may be others."""
        found = store.restore(self.tuner)
        self.tuner.set_sources(self._options["sources"], self._options.get("weights"))
        return found

    def step(self, now: int) -> "Packet | None":
        """Call it after the modem's `feed`. It returns each packet once, with the source's data."""
        modem = self._modem
        if self._state == _ANNOUNCING and not modem.is_sending():
            self._state = _LISTENING if modem.took_ms else _BETWEEN_FRAMES
            self._began_at, self._last_ms = now, self._plan.frame_ms
        while packet := modem.receive():
            # The beacon may be out although the modem's word of that was lost.
            if self._state != _BETWEEN_FRAMES and self._accept(packet):
                self._last_ms = max(self._last_ms, elapsed(now, self._began_at))
                return packet
        if self._state == _LISTENING and elapsed(now, self._began_at) > self._last_ms + _QUIET_MS:
            self._end_frame()
        if self._state == _BETWEEN_FRAMES and modem.is_ready():
            misfit = self._plan.misfit(modem.modes)
            if not misfit:
                self._announce()
            elif misfit != self._misfit:
                self.problem = self._misfit = misfit
        return None

    def _announce(self) -> None:
        self._arm = self.tuner.choose()
        self._heard, self._sources = {}, self.tuner.sources(self._arm)
        self._beacon = self._frames.beacon(self.tuner, self._arm, self.frame)
        # To its own address, since modems have no broadcast address in common.
        self._modem.send(STATION, self._plan.mode, self._beacon)
        self._state = _ANNOUNCING

    def _accept(self, packet: "Packet") -> bool:
        """Note a packet of this frame that is new, and take its header off."""
        data, source = packet.data, (packet.source or STATION) - 1
        if packet.destination != STATION or not data or len(data) < HEADER_BYTES:
            return False
        number = number_in(self._beacon, data)
        if source < 0 or number >= self._frames.packets(source, self.frame):
            return False
        if number in self._heard.setdefault(source, set()):
            return False
        self._heard[source].add(number)
        if source >= self._sources:
            self.problem = f"source {source + 1} is sending, but the tuner has {self._sources}"
        if self._cancel:
            plan, frames = self._plan, self._frames
            slots = frames.slots[: frames.place(source, self.frame, number)]
            starts_ms = [plan.start_ms(slot) + plan.earliest_ms for slot in slots]
            self._cancel(packet, starts_ms, plan.latest_ms - plan.earliest_ms)
        packet.data = data[HEADER_BYTES:]
        return True

    def _end_frame(self) -> None:
        self.decoded = [len(self._heard.get(source, ())) for source in range(self._sources)]
        # The operator may have changed the sources meanwhile, which `observe` would undo.
        if self._sources == self.tuner.sources(self._arm):
            self.tuner.observe(self._arm, self.decoded)
        self.frame, self._state = self.frame + 1, _BETWEEN_FRAMES
