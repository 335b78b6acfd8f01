"""Both ends, over a control channel that loses, repeats, delays and reorders, with restarts."""

import random
from dataclasses import dataclass

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from modemtune.link import LinkTuner
from modemtune.schemes import rate_table
from modemtune.session.receiver import Receiver
from modemtune.session.sender import Sender
from modemtune.session.terms import Terms

STEP, ROUND_TRIP, SILENCE, DELAY = 500, 2000, 24_000, 10_000  # ms; no message is later than DELAY
SETTLED = 3 * DELAY  # after a restart, until nothing from before it has any effect
STATED = 2 * SILENCE + SETTLED  # the longest disagreement that docs/announcing.md allows
TERMS = Terms(rate_table([80, 5120, 2560, 640]), 0, ROUND_TRIP, SILENCE)
PROMPT, LOST = (STEP,), ()  # a message's fate: the delay of each copy that arrives


@dataclass
class Batch:
    scheme: int
    sent: int = 0
    delivered: int = 0
    agreed: bool = True


class Ends:
    """Checks every promise of the protocol as time passes."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.time = self.agreed_at = self.packets = self.reports = 0
        self.in_flight, self.began_at = [], -2 * SETTLED
        self.restart_sender()
        self.restart_receiver()
        self.restarted_at = self.sender_restarted_at = -SETTLED  # nothing came before

    def new_clock(self):
        start = -self.random.randrange(2 * SILENCE) - self.time  # about to wrap
        return lambda: (start + self.time) % 2**30

    def restart_sender(self, state=None):
        self.tuner = LinkTuner(TERMS.schemes, self.random.randrange(1000), policy="random")
        if state:
            self.tuner.restore(state)
        self.tuner.observe = self.observe
        self.sender, self.sender_clock = Sender(self.tuner, TERMS), self.new_clock()
        plan = self.sender.pace.plan  # the promises must hold for batches of any length
        self.sender.pace.plan = lambda scheme: self.random.choice([plan(scheme), 0, 10 * SILENCE])
        self.restarted_at = self.sender_restarted_at = self.time
        self.batch = None

    def restart_receiver(self):
        self.receiver, self.receiver_clock = Receiver(TERMS), self.new_clock()
        self.restarted_at = self.time

    def observe(self, scheme, delivered, sent, age, snr_db):
        """The tuner hears the truth, once, and never of a batch on which the ends disagreed."""
        assert 0 <= delivered <= sent
        if self.began_at >= self.sender_restarted_at + SETTLED:
            assert self.batch == Batch(scheme, sent, delivered, agreed=True)
        self.batch = None
        self.reports += 1

    def post(self, to_sender, message, fate):
        assert len(message) <= 8
        self.in_flight += [(self.time + delay, to_sender, message) for delay in fate]

    def step(self, announcements, answers, copies):
        """Let STEP pass, with these fates for messages and this many copies of a data packet."""
        self.time += STEP
        due = [entry for entry in self.in_flight if entry[0] <= self.time]
        self.in_flight = [entry for entry in self.in_flight if entry[0] > self.time]
        self.random.shuffle(due)
        for _, to_sender, message in due:
            if to_sender:
                self.sender.hear(message, self.sender_clock())
            else:
                self.post(True, self.receiver.hear(message, self.receiver_clock()), answers)
        if message := self.sender.announce(self.sender_clock()):
            self.post(False, message, announcements)
        agree = self.sender.scheme == self.receiver.listen(self.receiver_clock())
        if agree:
            self.agreed_at = self.time
        assert self.time - max(self.agreed_at, self.restarted_at) <= STATED
        if (tag := self.sender.tag(self.sender_clock())) is not None:
            self.send(tag, copies * agree, agree)

    def send(self, tag, copies, agree):
        assert self.tuner.allows(self.sender.scheme)
        for _ in range(copies):
            self.receiver.count(tag)
        if not self.sender.linked:
            assert self.sender.scheme == TERMS.safe
            return
        if self.sender.unreported == 1:
            self.batch, self.began_at = Batch(self.sender.scheme), self.time
        assert agree or self.began_at < self.restarted_at + SETTLED
        self.batch.sent += 1
        self.batch.delivered += copies > 0
        self.batch.agreed &= agree
        self.packets += copies > 0

    def run(self, ms, announcements=PROMPT, answers=PROMPT, copies=1):
        for _ in range(ms // STEP):
            self.step(announcements, answers, copies)

    def check_recovery(self):
        self.run(SETTLED + SILENCE)
        packets, reports = self.packets, self.reports
        self.run(4 * SILENCE)
        assert self.packets > packets
        assert self.reports > reports


fates = st.lists(st.integers(1, DELAY // STEP).map(lambda steps: steps * STEP), max_size=3)


class Faults(RuleBasedStateMachine):
    @initialize(seed=st.integers(0, 1000), warm=st.sampled_from([0, SETTLED]))
    def start(self, seed, warm):
        self.ends = Ends(seed)
        self.saved = self.ends.tuner.save()
        self.ends.run(warm)

    @rule(
        ms=st.sampled_from([STEP, ROUND_TRIP, DELAY, SILENCE, 2 * STATED]),
        announcements=st.just(PROMPT) | fates,
        answers=st.just(PROMPT) | fates,
        copies=st.integers(0, 2),
    )
    def wait(self, ms, announcements, answers, copies):
        self.ends.run(ms, announcements, answers, copies)

    @rule(sender=st.booleans())
    def restart(self, sender):
        self.ends.restart_sender() if sender else self.ends.restart_receiver()

    @rule()
    def save(self):
        self.saved = self.ends.tuner.save()

    @rule(stale=st.booleans())
    def wake(self, stale):
        self.ends.restart_sender(self.saved if stale else self.ends.tuner.save())

    @rule(scheme=st.none() | st.integers(0, 3))
    def pin(self, scheme):
        self.ends.tuner.pin(scheme)

    @rule(cap=st.sampled_from([None, 640, 3000]), mask=st.sets(st.integers(0, 2)))
    def cap_and_mask(self, cap, mask):
        self.ends.tuner.cap(cap)
        self.ends.tuner.mask(mask)

    @rule(copies=st.integers(1, 2))
    def fall_silent(self, copies):
        self.ends.run(DELAY + SILENCE + STEP, LOST, LOST, copies)
        assert self.ends.sender.scheme == TERMS.safe
        assert self.ends.receiver.listen(self.ends.receiver_clock()) == TERMS.safe

    def teardown(self):
        self.ends.check_recovery()


TestFaults = Faults.TestCase
TestFaults.settings = settings(max_examples=150, stateful_step_count=30)


@pytest.mark.parametrize("seed", range(10))
def test_hours_in_which_every_message_has_its_own_fate(seed):
    ends, rng = Ends(seed), random.Random(seed)
    for _ in range(200):
        losses, latest = (rng.random() ** 2, rng.random() ** 2), rng.choice([STEP, DELAY])
        for _ in range(rng.choice([2, 20, 300])):
            both = [
                [rng.randint(1, latest // STEP) * STEP for _ in range(rng.randint(1, 3))]
                * (rng.random() > loss)
                for loss in losses
            ]
            ends.step(*both, copies=rng.randrange(3))
        rng.choice([ends.restart_sender, ends.restart_receiver, lambda: None])()
    assert ends.reports > 100
    ends.check_recovery()
