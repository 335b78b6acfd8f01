"""Tuners on a board, with the methods that they have on the host."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

import numpy as np
from serial import Serial

from modemtune import protocol
from modemtune.schemes import Schemes
from modemtune_host.board.exchange import Exchange
from modemtune_host.errors import ModemtuneError

Distributions = Sequence[Mapping[int, float]]
PATIENCE_S = 10.0
_WORK_S = 120.0  # a slow board builds a large tuner as bytecode
_MOST_DEFERRED = 16


@dataclass(frozen=True)
class Identity:
    protocol: int
    digest: str  # of the firmware's source
    version: str
    longest_message: int
    tuners: int  # the application's own, which have the handles from 0 up


class Client:
    """A session with the agent on an open port, which gets `patience_s` to answer each line.

    What the board refuses as a ValueError is one here too.
    """

    def __init__(
        self,
        port: Serial,
        patience_s: float = PATIENCE_S,
        hello_s: float = 4.0,
        started_by_us: bool = False,
    ) -> None:
        self.exchange = Exchange(port, started_by_us)
        self._patience_s = patience_s
        self._deferred: list[bytes] = []
        fields = protocol.from_fields(self.exchange.open_session(hello_s))
        if fields[0] != protocol.VERSION:
            raise ModemtuneError(
                f"the agent on {port.name} speaks protocol {fields[0]} and this host "
                f"{protocol.VERSION}: run modemtune flash"
            )
        self.identity = Identity(*fields[:5])

    def link_tuner(self, schemes: Schemes, **options: Any) -> "RemoteTuner":
        """Make a `LinkTuner` on the board."""
        return RemoteTuner(self, *self.call("LINK", schemes.numbers(), options, slow=True))

    def irsa_tuner(self, distributions: Distributions, **options: Any) -> "RemoteTuner":
        """Make an `IrsaTuner` on the board."""
        return RemoteTuner(self, *self.call("IRSA", _pairs(distributions), options, slow=True))

    def frames(self, distributions: Distributions, **options: Any) -> "RemoteFrames":
        """Make the sources' `Frames` on the board."""
        return RemoteFrames(self, *self.call("FRAMES", _pairs(distributions), options, slow=True))

    def tuner(self, handle: int) -> "RemoteTuner":
        """Return a tuner that the board's application gave to its agent."""
        return RemoteTuner(self, handle)

    def heap(self) -> tuple[int, int]:
        """Return the bytes in use and free, after a collection."""
        used, free = self.call("HEAP", slow=True)
        return used, free

    def call(self, verb: str, *fields: Any, slow: bool = False) -> list[Any]:
        """Run a command, after any that were deferred, and return its answer's fields."""
        return self._send([_command(verb, fields)], slow)

    def defer(self, verb: str, *fields: Any) -> None:
        """Send a command with the next call, which saves a round trip."""
        self._deferred.append(_command(verb, fields))
        if len(self._deferred) == _MOST_DEFERRED:
            self.flush()

    def flush(self) -> None:
        """Send what was deferred."""
        if self._deferred:
            self._send([], slow=False)

    def _send(self, commands: list[bytes], slow: bool) -> list[Any]:
        message = b";".join(self._deferred + commands)
        if len(message) > self.identity.longest_message:
            raise ValueError(
                f"the board has room for a message of {self.identity.longest_message:,} "
                f"characters, and this one has {len(message):,}"
            )
        self._deferred.clear()
        answer = self.exchange.ask(message, self._patience_s, _WORK_S if slow else 0.0)
        if not answer.startswith(b"ERR,"):
            return protocol.from_fields(answer.rpartition(b";")[2])
        kind, cause = protocol.from_fields(answer.removeprefix(b"ERR,"))
        if kind == "ValueError":
            raise ValueError(cause)
        what = "ran out of memory" if kind == "MemoryError" else f"raised {kind}"
        raise ModemtuneError(f"the board on {self.exchange.port.name} {what}: {cause}")


class _Remote:
    def __init__(self, client: Client, handle: int) -> None:
        self._client = client
        self.handle = handle

    def drop(self) -> None:
        """Free its memory on the board."""
        self._client.call("DROP", self.handle)

    def _number(self, verb: str, *fields: Any, slow: bool = False) -> int:
        return int(self._client.call(verb, self.handle, *fields, slow=slow)[0])


class RemoteTuner(_Remote):
    """A link or IRSA tuner. `step_us` is the board's time for the last choice and its feedback."""

    step_us = 0

    def choose(self) -> int:
        choice, self.step_us = self._client.call("C", self.handle)
        return int(choice)

    def observe(
        self, choice: int, outcome: Any, sent: int = 1, age: int = 0, snr_db: int | None = None
    ) -> None:
        """Deferred: it reaches the board, and any error returns, with the next call or `flush`."""
        # The short forms matter at 9600 baud, where they keep a step to one line.
        if np.ndim(outcome) == 1 and all(count in range(26) for count in outcome):
            outcome = "".join(ascii_uppercase[int(count)] for count in outcome)
        more = [sent, age, snr_db]
        while more and more[-1] == (1, 0, None)[len(more) - 1]:
            more.pop()
        self._client.defer("O", self.handle, choice, outcome, *more)

    def hint(
        self, snr_db: int | None = None, delay_spread_us: int = 0, coherence_us: int = 0
    ) -> None:
        self._client.call("HINT", self.handle, snr_db, delay_spread_us, coherence_us)

    def elapse(self, ms: int) -> None:
        """Deferred, as `observe` is."""
        self._client.defer("ELAPSE", self.handle, ms)

    def save(self) -> bytes:
        return base64.b64decode(self._client.call("SAVE", self.handle, slow=True)[0])

    def restore(self, data: bytes) -> None:
        self._client.call("RESTORE", self.handle, base64.b64encode(data).decode(), slow=True)

    def estimate(self, scheme: int) -> int:
        return self._number("ESTIMATE", scheme)

    def explain(self, count: int = 5) -> str:
        return str(self._client.call("EXPLAIN", self.handle, count, slow=True)[0])

    def pin(self, scheme: int | None) -> None:
        self._client.call("PIN", self.handle, scheme, slow=True)

    def cap(self, rate_bps: int | None) -> None:
        self._client.call("CAP", self.handle, rate_bps, slow=True)

    def mask(self, schemes: Iterable[int]) -> None:
        self._client.call("MASK", self.handle, list(schemes), slow=True)

    def packets(self, arm: int) -> int:
        return self._number("PACKETS", arm)

    def sources(self, arm: int) -> int:
        return self._number("SOURCES", arm)

    def distribution(self, arm: int) -> int:
        return self._number("DISTRIBUTION", arm)

    def set_sources(self, sources: int, weights: Sequence[int] | None = None) -> None:
        self._client.call("RESIZE", self.handle, sources, weights, slow=True)


class RemoteFrames(_Remote):
    def place(self, tuner: RemoteTuner, arm: int, frame: int) -> int:
        """Place every packet of a frame; return the CRC-32 of their slots, as 16-bit words."""
        return self._number("PLACE", tuner.handle, arm, frame, slow=True)


def _pairs(distributions: Distributions) -> list[list[tuple[int, float]]]:
    return [sorted(weights.items()) for weights in distributions]  # JSON's keys are text


def _command(verb: str, fields: Iterable[Any]) -> bytes:
    plain = [
        np.asarray(f).tolist() if isinstance(f, np.ndarray | np.generic) else f for f in fields
    ]
    return verb.encode() + (b"," + protocol.to_fields(plain) if plain else b"")
