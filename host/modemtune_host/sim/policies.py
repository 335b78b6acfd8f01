"""Any link policy by its name, a user's own included. docs/research.md gives the interface."""

from inspect import signature
from numbers import Integral
from typing import Any

from modemtune.schemes import Schemes
from modemtune_host import plugins
from modemtune_host.sim import rivals
from modemtune_host.sim.loop import Tuner

_REPORT = "observe(scheme, delivered, sent, age, snr_db)"


def make(name: str, schemes: Schemes, seed: int, **options: Any) -> Tuner:
    """`options` are LinkTuner's, and other policies ignore them."""
    if plugins.is_own(name):
        return _Own(name, schemes, seed)
    return rivals.make(name, schemes, seed, **options)


class _Own:
    """A user's policy, held to the interface so that a slip is named rather than scored."""

    def __init__(self, name: str, schemes: Schemes, seed: int) -> None:
        self.name, self.count = name, len(schemes)
        factory = plugins.load(name)
        self._check(factory, "the arguments (schemes, seed)", 2)
        self.policy = factory(schemes, seed)
        self._check(getattr(self.policy, "choose", None), "a method choose()", 0)
        self._check(getattr(self.policy, "observe", None), f"a method {_REPORT}", 5)
        self.elapse = getattr(self.policy, "elapse", lambda ms: None)

    def _check(self, function: Any, wanted: str, arguments: int) -> None:
        try:
            signature(function).bind(*range(arguments))
        except TypeError:
            raise ValueError(f"policy {self.name} needs {wanted}") from None

    def choose(self) -> int:
        choice = self.policy.choose()
        if not isinstance(choice, Integral) or not 0 <= int(choice) < self.count:
            raise ValueError(
                f"policy {self.name} chose {choice!r}, not a scheme from 0 to {self.count - 1}"
            )
        return int(choice)

    def observe(
        self, scheme: int, delivered: int, sent: int = 1, age: int = 0, snr_db: int | None = None
    ) -> None:
        self.policy.observe(scheme, delivered, sent, age, snr_db)
