"""The example main.py files, unchanged, on two virtual boards joined by a simulated channel."""

import json
import random
import shutil
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest

from modemtune.link import LinkTuner
from modemtune.schemes import Objective, rate_table
from modemtune.session.terms import Terms
from modemtune.store import Store
from modemtune_host.board.flash import flash
from modemtune_host.board.port import open_port
from modemtune_host.board.virtual import VirtualBoard

EXAMPLES = Path(__file__).parents[1] / "firmware" / "examples"
SCHEMES = rate_table([80, 5120, 2560, 1280, 640, 10240], objective=Objective(1024, preamble_ms=100))
SILENCE_MS = Terms(SCHEMES, 0, 3000).silence_ms
ONE_WAY_MS = 1300  # and so how far one board may run ahead without hearing from the other
MINUTE = 60_000
CALM = [1, 0.95, 0.97, 0.98, 0.99, 0.05]  # each scheme's delivery; scheme 1 is the best
ROUGH = [1, 0, 0.1, 0.95, 0.98, 0]  # scheme 3 is


class End:
    """A flashed board that runs an example, seen from its modem."""

    def __init__(self, stack, example):
        self.board = stack.enter_context(VirtualBoard())
        flash(self.board.port)
        shutil.copy(EXAMPLES / example / "main.py", self.board.folder)
        shutil.copy(Path(__file__).with_name("modem_boot.py"), self.board.folder / "boot.py")
        self.console = stack.enter_context(open_port(self.board.port))
        self.console.timeout = 60

    def power_cut(self):
        self.board.power_cut()
        self.arriving = []
        assert self.console.read_until(b"booted\r\n").endswith(b"booted\r\n")

    def run_until(self, time, question="None"):
        """Return the (time, line) pairs that it gave its modem, and the question's answer."""
        due = [entry for entry in self.arriving if entry[0] <= time]
        self.arriving = [entry for entry in self.arriving if entry[0] > time]
        self.console.write(json.dumps([time, sorted(due), question]).encode() + b"\n")
        answer = self.console.read(1)
        while self.console.in_waiting or not answer.endswith(b"\n"):
            answer += (more := self.console.read(self.console.in_waiting or 1))
            assert more, answer
        assert answer.startswith(b"["), answer.decode()
        return json.loads(answer)


class Sea:
    def __init__(self, stack):
        self.sender, self.receiver = End(stack, "sender"), End(stack, "receiver")
        self.random = random.Random(1)
        self.time = 0
        self.listening = None
        self.sender.power_cut()
        self.receiver.power_cut()

    def run(self, ms, delivery, control_loss=0.2):
        """Return how many packets of each scheme were sent, and how many arrived."""
        sent, arrived = Counter(), Counter()
        for _ in range(ms // ONE_WAY_MS):
            self.time += ONE_WAY_MS
            for end, other in (self.sender, self.receiver), (self.receiver, self.sender):
                for time, line in end.run_until(self.time)[0]:
                    match line.split():
                        case "LISTEN", scheme:
                            self.listening = int(scheme)
                        case "CONTROL", _:
                            if self.random.random() >= control_loss:
                                other.arriving.append((time + ONE_WAY_MS, line))
                        case "DATA", scheme, packet:
                            sent[scheme := int(scheme)] += 1
                            if scheme == self.listening and self.random.random() < delivery[scheme]:
                                arrived[scheme] += 1
                                other.arriving.append((time + ONE_WAY_MS, f"DATA {packet}"))
                        case _:
                            pytest.fail(f"the modem was sent {line!r}")
        return sent, arrived

    def check_settled(self, delivery, best, minutes=5):
        """Most of what a link with no control traffic would carry must arrive, most on `best`."""
        _, arrived = self.run(minutes * MINUTE, delivery)
        ideal = minutes * MINUTE / (100 + 1_024_000 / SCHEMES.rate(best)) * delivery[best]
        assert arrived.most_common(1)[0][0] == best
        assert arrived.total() > 0.7 * ideal


def test_the_examples_carry_on_through_an_outage_and_power_cuts():
    with ExitStack() as stack:
        sea = Sea(stack)
        sea.run(15 * MINUTE, CALM)  # until the first save
        sea.check_settled(CALM, best=1)

        stored = LinkTuner(SCHEMES, seed=1)
        assert Store(str(sea.sender.board.folder / "link.state")).restore(stored)
        sea.sender.power_cut()
        assert sea.sender.run_until(sea.time, "tuner.save().hex()")[1] == stored.save().hex()
        sea.check_settled(CALM, best=1)

        sea.receiver.power_cut()
        sea.run(SILENCE_MS, CALM)
        sea.check_settled(CALM, best=1)

        sea.run(SILENCE_MS + 3000, [0] * 6, control_loss=1)
        sent, _ = sea.run(2 * MINUTE, [0] * 6, control_loss=1)
        assert (list(sent), sea.listening) == ([0], 0)

        sea.run(10 * MINUTE, ROUGH)
        sea.check_settled(ROUGH, best=3)
