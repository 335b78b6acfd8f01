"""How long each batch lasts, and which scheme follows it."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.link import LinkTuner


class Pace:
    """Batches double while the tuner keeps to its choice."""

    def __init__(self, tuner: "LinkTuner", round_trip_ms: int) -> None:
        self.tuner = tuner
        self.round_trip_ms = round_trip_ms
        self._round_trips = 1
        self._next = 0

    def learn(self, scheme: int, delivered: int, sent: int) -> None:
        """Take the result of the batch before the one about to start."""
        self.tuner.observe(scheme, delivered, sent, 1)

    def plan(self, scheme: int) -> int:
        """Return the milliseconds to spend on a scheme that has just been confirmed."""
        self._next = self.tuner.choose()
        self._round_trips = min(2 * self._round_trips, 32) if self._next == scheme else 1
        return self._round_trips * self.round_trip_ms

    def following(self) -> int:
        """Return the scheme to announce, now that the batch is over."""
        return self._next if self.tuner.allows(self._next) else self.tuner.choose()
