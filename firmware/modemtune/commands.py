"""What each verb of the serial protocol does. A verb only ever selects from the tables here."""

import gc
from binascii import a2b_base64, b2a_base64, crc32

from modemtune import __version__
from modemtune.fixed import whole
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
    b"PIN": "pin",
    b"CAP": "cap",
    b"MASK": "mask",
    b"ESTIMATE": "estimate",
    b"PACKETS": "packets",
    b"SOURCES": "sources",
    b"DISTRIBUTION": "distribution",
    b"RESIZE": "set_sources",
}


def heap() -> "tuple[int, int]":
    """Return the bytes in use and free. CPython has no such figures, and gives zeros."""
    if not hasattr(gc, "mem_free"):
        return 0, 0
    gc.collect()
    return gc.mem_alloc(), gc.mem_free()  # type: ignore[attr-defined]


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
        verb = command.split(b",", 1)[0]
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

        return self._hold(LinkTuner(from_numbers(numbers), **options))

    def irsa(self, distributions: "list[Any]", options: "dict[str, Any]") -> "tuple[int]":
        from modemtune.irsa import IrsaTuner

        return self._hold(IrsaTuner(distributions=[dict(d) for d in distributions], **options))

    def frames(self, distributions: "list[Any]", options: "dict[str, Any]") -> "tuple[int]":
        from modemtune.irsa.source import Frames

        return self._hold(Frames(distributions=[dict(d) for d in distributions], **options))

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

    def observe(self, handle: int, *report: "Any") -> None:
        tuner, ticks_us = self._get(handle), self._ticks_us
        start = ticks_us()
        tuner.observe(*report)
        self._observing_us += elapsed(ticks_us(), start)

    def explain(self, handle: int, count: int = 5) -> "tuple[str]":
        return (str(self._get(handle).explain(count)),)

    def save(self, handle: int) -> "tuple[str]":
        return (b2a_base64(self._get(handle).save())[:-1].decode(),)

    def restore(self, handle: int, state: str) -> None:
        self._get(handle).restore(a2b_base64(state))

    def place(self, handle: int, tuner: int, arm: int, frame: int) -> "tuple[int]":
        """Announce a frame and place all of its packets. Return a CRC of their slots."""
        frames, announcer = self._get(handle), self._get(tuner)
        frames.beacon(announcer, arm, frame)
        slots = memoryview(frames.slots)
        check = 0
        for source in range(announcer.sources(arm)):
            for packet in range(frames.packets(source, frame)):
                check = crc32(slots[: frames.place(source, frame, packet)], check)
        return (check,)


_VERBS: "dict[bytes, Callable[..., Any]]" = {
    b"C": Commands.choose,
    b"O": Commands.observe,
    b"LINK": Commands.link,
    b"IRSA": Commands.irsa,
    b"FRAMES": Commands.frames,
    b"DROP": Commands.drop,
    b"EXPLAIN": Commands.explain,
    b"SAVE": Commands.save,
    b"RESTORE": Commands.restore,
    b"PLACE": Commands.place,
    b"HEAP": lambda _: heap(),
}
