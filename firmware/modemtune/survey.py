"""Link tuners for a trial: one that logs its packets, and one that picks them to teach the most."""

from modemtune.fixed import Random
from modemtune.link import LinkTuner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from modemtune.packet_log import PacketLog
    from modemtune.schemes import Schemes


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
        super().__init__(schemes, log, **options)
        self._dice = Random(options.get("seed", 0))
        self._turn, self._best = 0, 0
        self._round = self._dice.below(len(schemes))

    def choose(self) -> int:
        self._turn = (self._turn + 1) % 3
        if self._turn == 1 or not self.allows(self._best):
            self._best = super().choose()
        elif self._turn == 2:
            self.chosen = self._next_faster(self._best)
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
            self._round = (self._round + 1) % len(self.schemes)
            if self.allowed[self._round]:
                return self._round
