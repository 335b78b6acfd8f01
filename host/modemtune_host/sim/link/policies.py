"""Any link policy by its name, a user's own included. docs/research.md gives the interface."""

from typing import Any

from modemtune.schemes import Schemes
from modemtune_host.names import plugins
from modemtune_host.sim import rivals
from modemtune_host.sim.loop import Tuner

_REPORT = "scheme", "delivered", "sent", "age", "snr_db"


def make(name: str, schemes: Schemes, seed: int, **options: Any) -> Tuner:
    """`options` are LinkTuner's, and other policies ignore them."""
    if plugins.is_own(name):
        return _Own(name, schemes, seed)
    return rivals.make(name, schemes, seed, **options)


class _Own(plugins.OwnPolicy):
    def __init__(self, name: str, schemes: Schemes, seed: int) -> None:
        super().__init__(name, "schemes", schemes, seed, _REPORT)
        self.elapse = getattr(self.policy, "elapse", lambda ms: None)

    def observe(
        self, scheme: int, delivered: int, sent: int = 1, age: int = 0, snr_db: int | None = None
    ) -> None:
        self.policy.observe(scheme, delivered, sent, age, snr_db)
