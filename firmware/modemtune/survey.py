"""Link tuners for a trial: one that logs its packets, and one that picks them to teach the most."""

from modemtune.fixed import Random, zeros
from modemtune.link import LinkTuner
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from modemtune.packet_log import PacketLog
    from modemtune.schemes import Schemes

# Words of a survey's `_place`
_TURN = const(0)
_BEST = const(1)  # the tuner's last choice
_ROUND = const(2)  # the last scheme that was taken in turn


class LoggedTuner(LinkTuner):
    """Chooses as `LinkTuner` does, and adds every report to a log."""

    def __init__(self, schemes: "Schemes", log: "PacketLog | None", **options: "Any") -> None:
        super().__init__(schemes, **options)
        self.log = log

    def observe(
        self, scheme: int, delivered: int, sent: int = 1, age: int = 0, snr_db: "int | None" = None
    ) -> None:
        super().observe(scheme, delivered, sent, age, snr_db)
        if self.log and sent:
            self.log.add(self.schemes, scheme, int(delivered), sent, snr_db)


class Survey(LoggedTuner):
    """Takes three kinds of choice in turn. docs/trial.md gives what that saves.

    Replay needs to know best how the best scheme of the moment delivers, and its nearest rival.
    But it also needs every scheme tried throughout, to tell a better scheme from a better hour.
    """

    def __init__(
        self, schemes: "Schemes", log: "PacketLog | None" = None, **options: "Any"
    ) -> None:
        self._place = zeros("i", 3)
        super().__init__(schemes, log, **options)
        self._place[_ROUND] = Random(options.get("seed", 0)).below(len(schemes))

    def _start(self) -> None:
        super()._start()
        self.policy.memory.append(self._place)  # or each waking would repeat the same first choices

    def choose(self) -> int:
        place = self._place
        place[_TURN] = (place[_TURN] + 1) % 3
        if place[_TURN] == 1 or not self.allows(place[_BEST]):
            place[_BEST] = super().choose()
        elif place[_TURN] == 2:
            self.chosen = self._next_faster(place[_BEST])
        else:
            self.chosen = self._next_in_round()
        return self.chosen

    def _next_faster(self, best: int) -> int:
        """Return the allowed scheme that is worth the least more, or the same if none is."""
        worth, found = self.schemes.log_worth, best
        for scheme in range(len(worth)):
            above = self.allowed[scheme] and worth[scheme] > worth[best]
            if above and (found == best or worth[scheme] < worth[found]):
                found = scheme
        return found

    def _next_in_round(self) -> int:
        while True:
            self._place[_ROUND] = scheme = (self._place[_ROUND] + 1) % len(self.schemes)
            if self.allowed[scheme]:
                return scheme
