"""The two ends on every port: the same messages, small integers only, and no heap growth."""

import pytest

from modemtune_host.board import runtimes
from tests.cross import checked

# Lost messages, long outages, extreme rates, and ticks that wrap as a board's do.
SETUP = """
from modemtune.fixed import Random
from modemtune.link import LinkTuner
from modemtune.schemes import rate_table
from modemtune.session.receiver import Receiver
from modemtune.session.sender import Sender
from modemtune.session.terms import Terms

terms = Terms(rate_table([80, 10**9, 2560, 10**6]), 0, ROUND_TRIP, SILENCE)
sender, receiver = Sender(LinkTuner(terms.schemes, 1), terms), Receiver(terms)
chance = Random(1)
TOP = (1 << 30) - 1
now, heard, packets = TOP - 5000, 0, 0

def wait(ms):
    global now
    now = now + ms if now <= TOP - ms else now - TOP - 1 + ms

def send_data():
    global packets
    tag = sender.tag(now)
    wait(ROUND_TRIP // 2)
    if tag is not None and chance.below(4) < (4, 1, 4, 3)[receiver.listen(now)]:
        receiver.count(tag)
        packets += 1

def run(steps):
    global heard
    for step in range(steps):
        message = sender.announce(now)
        if message and chance.below(5) and step % 2000 < 1500:
            for byte in message:
                heard = (heard * 31 + byte) & 0xFFFFF
            sender.hear(receiver.hear(message, now), now)
        send_data()
"""
TIMES = ["ROUND_TRIP, SILENCE = 3000, None", "ROUND_TRIP, SILENCE = 600_000, 86_400_000"]


@pytest.mark.parametrize("times", TIMES)
def test_every_port_sends_the_same_messages_and_no_value_is_too_large(times):
    names = {}
    checked.execute(times + SETUP, names)
    with checked.hot():
        names["run"](4000)
    assert names["packets"] > 500
    for runtime in "unix-viper", "wasm":
        printed = runtimes.run(runtime, times + SETUP, "run(4000); print(heard, packets)")
        assert printed.split() == [str(names["heard"]), str(names["packets"])]


def test_a_data_packet_allocates_nothing_and_the_heap_does_not_grow():
    locked = """
def packet():
    while not sender.unreported:
        run(1)
    before = sender.unreported
    micropython.heap_lock()
    try:
        due = sender.announce(now)
        send_data()
    finally:
        micropython.heap_unlock()
    assert not due and sender.unreported == before + 1
"""
    start = "import gc, micropython; packet(); run(2000)"
    heaps = [
        runtimes.run("wasm", TIMES[0] + SETUP + locked, start, more, "print(gc.mem_alloc())")
        for more in ("run(1000)", "run(9000)")
    ]
    assert int(heaps[1]) - int(heaps[0]) <= 64  # the last messages may or may not be collected
