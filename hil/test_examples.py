"""The announcing examples, unchanged, on two virtual boards joined by a simulated channel."""

import random
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from modemtune.link import LinkTuner
from modemtune.schemes import Objective, rate_table
from modemtune.session.terms import Terms
from modemtune.store import Store
from modemtune_host.board.flash import flash
from modemtune_host.modems.boards import WiredBoard, run_together
from modemtune_host.modems.emulator import Emulator
from modemtune_host.modems.water import Water

EXAMPLES = Path(__file__).parents[1] / "firmware" / "examples"
SCHEMES = rate_table([80, 5120, 2560, 1280, 640, 10240], objective=Objective(1024, preamble_ms=100))
LINK = {"safe": 0, "round_trip_ms": 3000, "silence_ms": None}
SILENCE_MS = Terms(SCHEMES, 0, 3000).silence_ms
ONE_WAY_MS = 1100
MINUTE = 60_000
CALM = [1, 0.95, 0.97, 0.98, 0.99, 0.05]  # each scheme's delivery; scheme 1 is the best
ROUGH = [1, 0, 0.1, 0.95, 0.98, 0]  # scheme 3 is


class MadeUpModem(Emulator):
    baud = 9600

    def __init__(self, sea):
        super().__init__(sea.water, {}, None)
        self.sea, self.other = sea, None

    def obey(self, line):
        sea = self.sea
        match line.decode().split():
            case "LISTEN", scheme:
                sea.listening = int(scheme)
            case "CONTROL", _:
                if sea.random.random() >= sea.control_loss:
                    self.pass_on(line)
            case "DATA", scheme, packet:
                sea.sent[scheme := int(scheme)] += 1
                if scheme == sea.listening and sea.random.random() < sea.delivery[scheme]:
                    sea.arrived[scheme] += 1
                    self.pass_on(f"DATA {packet}".encode())

    def pass_on(self, line):
        # Answers come at every phase of the sender's loop, as a real modem's do.
        delay_ms = ONE_WAY_MS + self.sea.random.randrange(100) * line.startswith(b"CONTROL")
        self.water.at(self.water.now + delay_ms, partial(self.other.say, line + b"\r\n"))


class Sea:
    def __init__(self, stack):
        self.water, self.random, self.listening = Water(None, None), random.Random(1), None
        near, far = MadeUpModem(self), MadeUpModem(self)
        near.other, far.other = far, near
        self.sender, self.receiver = (
            WiredBoard(
                stack,
                EXAMPLES / role / "main.py",
                modem,
                partial(flash, schemes=SCHEMES, link=LINK, role=role),
            )
            for role, modem in (("sender", near), ("receiver", far))
        )

    def run(self, ms, delivery, control_loss=0.2):
        """Return how many packets of each scheme were sent, and how many arrived."""
        self.sent, self.arrived = Counter(), Counter()
        self.delivery, self.control_loss = delivery, control_loss
        run_together(self.water, [self.sender, self.receiver], self.water.now + ms, ONE_WAY_MS)
        return self.sent, self.arrived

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
        assert sea.sender.ask("tuner.save().hex()") == stored.save().hex()
        sea.check_settled(CALM, best=1)

        sea.receiver.power_cut()
        sea.run(SILENCE_MS, CALM)
        sea.check_settled(CALM, best=1)

        sea.run(SILENCE_MS + 3000, [0] * 6, control_loss=1)
        sent, _ = sea.run(2 * MINUTE, [0] * 6, control_loss=1)
        assert (list(sent), sea.listening) == ([0], 0)

        sea.run(10 * MINUTE, ROUGH)
        sea.check_settled(ROUGH, best=3)
