"""Light traffic and deep sleep, on a steady link whose two fastest schemes are dead."""

import pytest

from modemtune.link import LinkTuner
from modemtune.schemes import Objective, rate_table
from modemtune.session.receiver import Receiver
from modemtune.session.sender import Sender
from modemtune.session.terms import Terms
from modemtune.store import Store

SCHEMES = rate_table([80, 640, 1280, 2560, 5120, 10240], objective=Objective(1024, preamble_ms=100))
TERMS = Terms(SCHEMES, safe=0, round_trip_ms=3000)
BEST = 3


class Link:
    def __init__(self):
        self.sender, self.receiver = Sender(LinkTuner(SCHEMES), TERMS), Receiver(TERMS)
        self.time = self.woke_at = self.exchanges = self.delivered = 0
        self.sent = []

    def exchange(self, answered=True):
        if message := self.sender.announce(self.time - self.woke_at):
            answer = self.receiver.hear(message, self.time + 1400)
            self.time, self.exchanges = self.time + 2800, self.exchanges + 1
            if answered:
                self.sender.hear(answer, self.time - self.woke_at)
        return message

    def send(self, packets):
        while packets:
            if self.exchange():
                continue
            if (tag := self.sender.tag(self.time - self.woke_at)) is None:
                self.time += 100
                continue
            self.sent.append(scheme := self.sender.scheme)
            self.time, packets = self.time + SCHEMES.packet_ms[scheme], packets - 1
            if self.receiver.listen(self.time) == scheme <= BEST:
                self.receiver.count(tag)
                self.delivered += 1

    def sleep(self, ms):
        """Only the tuner is saved, and the clock starts again."""
        tuner = LinkTuner(SCHEMES)
        sender = Sender(tuner, TERMS)
        tuner.restore(self.sender.tuner.save())
        self.sender, self.time = sender, self.time + ms
        self.woke_at = self.time


@pytest.mark.parametrize("gap_s", [0, 1, 2, 5, 60, 300, 900, 86_400])
def test_one_packet_now_and_then(gap_s):
    link = Link()
    for packet in range(400):
        link.send(1)
        due = 1000 * gap_s * (packet + 1)
        while link.sender.unreported and link.time < due:
            if not link.exchange():
                link.time += 500
        link.time = max(link.time, due)
    assert link.delivered >= 0.95 * 400


@pytest.mark.parametrize("burst", [1, 10, 15, 40])
def test_a_node_that_sleeps_straight_after_each_burst_learns(burst):
    link = Link()
    for wake in range(100):
        if wake == 50:
            link.exchanges = 0
        link.send(burst)
        link.sleep(600_000)
    assert link.sent.count(BEST) >= 0.8 * len(link.sent)
    assert link.exchanges <= 1.3 * 50  # a trial of another scheme takes a second one


def test_the_last_burst_is_reported_once_on_waking():
    link = Link()
    link.sender.tuner.pin(2)
    link.send(3)
    for _ in range(2):
        link.sleep(600_000)
        link.exchange()
        assert link.sender.tuner.policy.evidence(2) == (3 << 8, 0)


def test_a_waking_sender_that_gets_no_answer_calls_the_receiver_back_to_the_safe_scheme():
    link = Link()
    link.sender.tuner.pin(2)
    link.send(3)
    link.sleep(1000)
    while link.exchanges < 2 + 4:
        link.time += 0 if link.exchange(answered=False) else 100
    assert link.sender.scheme == link.receiver.listen(link.time) == TERMS.safe


def test_a_routine_save_in_the_middle_of_a_batch_teaches_no_false_count(tmp_path):
    link, store = Link(), Store(str(tmp_path / "link.state"), interval_ms=0)
    link.sender.tuner.pin(2)
    link.send(2)
    store.save_if_due(link.sender.tuner, link.time)
    link.sender.tag(link.time)  # lost, so that 2 of 3 arrive; then the power fails
    link.sender = Sender(LinkTuner(SCHEMES), TERMS)
    assert store.restore(link.sender.tuner)
    link.send(1)
    assert link.sender.tuner.policy.evidence(2) == (0, 0)
