"""What each verb of the serial protocol does. A verb only ever selects from the tables here."""

import gc
from binascii import a2b_base64, b2a_base64

from modemtune import __version__
from modemtune.checks import whole
from modemtune.installed import DIGEST
from modemtune.protocol import VERSION, from_fields, to_fields
from modemtune.ticks import elapsed
from modemtune.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

_HANDLES = const(8)  # how many tuners a host may make
# Verbs that are a tuner's method, with its arguments and its result.
_METHODS = {
    "PIN": "pin",
    "CAP": "cap",
    "MASK": "mask",
    "HINT": "hint",
    "ELAPSE": "elapse",
    "ESTIMATE": "estimate",
    "PACKETS": "packets",
    "SOURCES": "sources",
    "DISTRIBUTION": "distribution",
    "RESIZE": "set_sources",
}
OPTIONS = (
    "seed policy delay_spread_us coherence_us min_delivery_milli epsilon_milli z_milli beta_milli "
    "slope_milli learning_rate slots sources utility weights price_milli choose_sources "
    "cancellation hold prior distinct_slots slot_ms"
)


def heap() -> "tuple[int, int]":
    """Return the bytes in use and free. CPython has no such figures, and gives zeros."""
    if not hasattr(gc, "mem_free"):
        return 0, 0
    gc.collect()
    return gc.mem_alloc(), gc.mem_free()  # type: ignore[attr-defined]


def _known(options: "dict[str, Any]") -> "dict[str, Any]":
    """MicroPython never frees a name once it has been a keyword, so strange ones would leak."""
    for name in options:
        if name not in OPTIONS.split():
            raise ValueError(f"unknown option {name}")
    return options


class Commands:
    """Holds tuners by handle. The application's own come first, and outlast every session."""

    def __init__(self, tuners: "Iterable[Any]", ticks_us: "Callable[[], int]") -> None:
        self._held = list(tuners)
        self._own = len(self._held)
        self._ticks_us = ticks_us
        self._observing_us = 0  # since the last choice
        # A message is in memory up to three times while it is parsed.
        self.longest = heap()[1] // 4 or 1 << 20

    def identify(self) -> bytes:
        """Start a session."""
        del self._held[self._own :]
        return to_fields((VERSION, DIGEST, __version__, self.longest, self._own))

    def act(self, message: bytes) -> bytes:
        """Run a message's commands in order, up to the first that raises."""
        return b";".join([to_fields(self._run(command)) for command in message.split(b";")])

    def _run(self, command: bytes) -> "Iterable[Any]":
        verb = command.split(b",", 1)[0].decode()
        fields = from_fields(command[len(verb) + 1 :])
        if verb in _METHODS:
            return (getattr(self._get(fields[0]), _METHODS[verb])(*fields[1:]),)
        if verb not in _VERBS:
            raise ValueError("unknown verb")
        return _VERBS[verb](self, *fields) or ()

    def _get(self, handle: int) -> "Any":
        if handle not in range(len(self._held)) or self._held[handle] is None:
            raise ValueError("no tuner has this handle")
        return self._held[handle]

    def _hold(self, made: object) -> "tuple[int]":
        if None not in self._held:
            whole("the number of tuners", len(self._held) - self._own + 1, 1, _HANDLES)
            self._held.append(None)
        handle = self._held.index(None)
        self._held[handle] = made
        return (handle,)

    def link(self, numbers: "list[int]", options: "dict[str, Any]") -> "tuple[int]":
        from modemtune.link import LinkTuner
        from modemtune.schemes import from_numbers

        return self._hold(LinkTuner(from_numbers(numbers), **_known(options)))

    def irsa(self, distributions: "list[Any]", options: "dict[str, Any]") -> "tuple[int]":
        from modemtune.irsa import IrsaTuner

        return self._hold_irsa(IrsaTuner, distributions, options)

    def frames(self, distributions: "list[Any]", options: "dict[str, Any]") -> "tuple[int]":
        from modemtune.irsa.source import Frames

        return self._hold_irsa(Frames, distributions, options)

    def _hold_irsa(self, make: "Any", pairs: "list[Any]", options: "Any") -> "tuple[int]":
        return self._hold(make(distributions=[dict(d) for d in pairs], **_known(options)))

    def drop(self, handle: int) -> None:
        self._get(handle)
        if handle < self._own:
            raise ValueError("this tuner is the application's")
        self._held[handle] = None

    def choose(self, handle: int) -> "tuple[int, int]":
        tuner, ticks_us = self._get(handle), self._ticks_us
        start = ticks_us()
        choice = tuner.choose()
        spent = elapsed(ticks_us(), start) + self._observing_us
        self._observing_us = 0
        return choice, spent

    def observe(self, handle: int, choice: int, outcome: "Any", *more: "int | None") -> None:
        if isinstance(outcome, str):  # a letter for each source's count
            outcome = [ord(letter) - 65 for letter in outcome]
        tuner, ticks_us = self._get(handle), self._ticks_us
        start = ticks_us()
        tuner.observe(choice, outcome, *more)
        self._observing_us += elapsed(ticks_us(), start)

    def explain(self, handle: int, count: int = 5) -> "tuple[str]":
        return (str(self._get(handle).explain(count)),)

    def save(self, handle: int) -> "tuple[str]":
        return (b2a_base64(self._get(handle).save())[:-1].decode(),)

    def restore(self, handle: int, state: str) -> None:
        self._get(handle).restore(a2b_base64(state))

    def place(self, handle: int, tuner: int, arm: int, frame: int) -> "tuple[int]":
        from modemtune.placing import checksum

        return (checksum(self._get(handle), self._get(tuner), arm, frame),)


_VERBS: "dict[str, Callable[..., Any]]" = {
    "C": Commands.choose,
    "O": Commands.observe,
    "LINK": Commands.link,
    "IRSA": Commands.irsa,
    "FRAMES": Commands.frames,
    "DROP": Commands.drop,
    "EXPLAIN": Commands.explain,
    "SAVE": Commands.save,
    "RESTORE": Commands.restore,
    "PLACE": Commands.place,
    "HEAP": lambda _: heap(),
}
