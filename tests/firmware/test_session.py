import pytest
from hypothesis import given
from hypothesis import strategies as st

from modemtune.link import LinkTuner
from modemtune.schemes import Objective, rate_table
from modemtune.session import messages
from modemtune.session.receiver import Receiver
from modemtune.session.sender import Sender
from modemtune.session.terms import Terms
from modemtune.ticks import elapsed

SCHEMES = rate_table([80, 5120, 2560, 640])
TERMS = Terms(SCHEMES, safe=0, round_trip_ms=3000)


class Pair:
    """Two ends with the tuner pinned to scheme 1, and a clock that the test moves."""

    def __init__(self, receiver_terms=TERMS):
        self.tuner = LinkTuner(SCHEMES, policy="random")
        self.tuner.pin(1)
        self.reports = []
        self.tuner.observe = lambda *report: self.reports.append(report[:3])
        self.sender, self.receiver = Sender(self.tuner, TERMS), Receiver(receiver_terms)
        self.now = 0

    def announcement(self):
        while not (message := self.sender.announce(self.now)):
            self.now += 100
        return message

    def exchange(self, answered=True):
        answer = self.receiver.hear(self.announcement(), self.now)
        self.now += 1000
        if answered:
            self.sender.hear(answer, self.now)
        return answer

    def open_batch(self):
        self.exchange()
        self.exchange()
        return self

    def tags(self, count):
        return [self.sender.tag(self.now) for _ in range(count)]

    def tags_in_silence(self, ms):
        """Return the schemes of the packets sent while no answer comes."""
        schemes = []
        for self.now in range(self.now, self.now + ms, 100):  # noqa: B020
            if not self.sender.announce(self.now) and self.sender.tag(self.now) is not None:
                schemes.append(self.sender.scheme)
        return schemes


def test_the_messages_are_as_documented():
    pair = Pair()
    assert pair.announcement().hex(" ", 2) == f"1000 0000 {TERMS.digest:04x} 5ea7"
    pair.open_batch()
    assert pair.tags(3) == [0x0400, 0x0401, 0x0402]
    pair.receiver.count(0x0401, snr_db=12)
    assert pair.exchange().hex(" ", 2) == "4001 0002 002d 4bb8"


def test_no_data_goes_out_until_its_scheme_is_confirmed():
    pair = Pair()
    pair.exchange()
    pair.exchange(answered=False)
    assert (pair.tags(1), pair.sender.scheme, pair.receiver.listen(pair.now)) == ([None], 0, 1)
    pair.exchange()
    assert (pair.tags(1), pair.sender.scheme) == ([0x0400], 1)


def test_a_lost_answer_is_asked_for_again_and_a_repeated_one_counts_once():
    pair = Pair().open_batch()
    for tag in pair.tags(5)[:4]:
        pair.receiver.count(tag)
    late = [pair.exchange(answered=False) for _ in range(3)]
    assert pair.reports == []
    pair.exchange()
    for answer in late:
        pair.sender.hear(answer, pair.now)
    assert pair.reports == [(1, 4, 5)]


def test_a_result_that_never_comes_is_not_a_loss():
    pair = Pair().open_batch()
    pair.tags(5)
    pair.tags_in_silence(2 * TERMS.silence_ms)
    pair.open_batch().exchange()
    assert pair.reports == []


def test_a_long_idle_sender_needs_one_exchange_and_loses_no_result():
    pair = Pair().open_batch()
    pair.receiver.count(pair.tags(2)[0])
    pair.now += 10 * TERMS.silence_ms
    pair.exchange()
    assert (pair.tags(1), pair.receiver.listen(pair.now)) == ([0x0800], 1)
    assert pair.reports == [(1, 1, 2)]


def test_repeated_and_straggling_packets_are_not_counted():
    pair = Pair().open_batch()
    straggler = pair.sender.tag(pair.now)
    pair.exchange()
    for tag in [straggler, *pair.tags(3)[:2] * 2]:
        pair.receiver.count(tag)
    pair.exchange()
    assert pair.reports == [(1, 0, 1), (1, 2, 3)]


def test_a_batch_that_the_receiver_saw_only_part_of_is_not_reported():
    pair = Pair()
    pair.exchange()
    repeat = pair.announcement()
    pair.exchange()
    tags = pair.tags(5)
    pair.receiver = Receiver(TERMS)
    pair.receiver.hear(repeat, pair.now)
    pair.receiver.count(tags[-1])
    pair.exchange()
    assert pair.reports == []


def test_a_batch_holds_no_more_packets_than_there_are_tags():
    pair = Pair().open_batch()
    *tags, extra = pair.tags(messages.MAX_BATCH + 1)
    for tag in tags:
        pair.receiver.count(tag)
    pair.exchange()
    assert (extra, pair.reports) == (None, [(1, 1024, 1024)])


def test_batch_numbers_wrap():
    pair = Pair()
    pair.receiver.hear(messages.encode(messages.ANNOUNCE, 2, 0x7FFE, TERMS.digest, 0xFFFF), 0)
    pair.open_batch().exchange()  # the sender takes up the receiver's numbering
    for _ in range(0x8010):
        pair.receiver.count(pair.sender.tag(pair.now))
        pair.now += TERMS.silence_ms * 3 // 4
        pair.exchange()
    assert pair.reports == [(1, 1, 1)] * 0x8010


@pytest.mark.parametrize(
    "other",
    [
        Terms(rate_table([80, 5120, 640, 2560]), 0, 3000),
        Terms(SCHEMES, 3, 3000),
    ],
)
def test_other_terms_are_refused_until_they_are_put_right(other):
    pair = Pair(other)
    pair.tuner.pin(None)
    pair.open_batch()
    assert (pair.sender.refused, pair.receiver.refused) == (True, True)
    assert pair.tags_in_silence(TERMS.silence_ms) == []
    assert pair.receiver.listen(pair.now) == other.safe
    pair.receiver = Receiver(TERMS)
    pair.open_batch()
    assert (pair.sender.refused, pair.sender.linked) == (False, True)


@pytest.mark.parametrize("round_trip_ms", [500, 20_000])
def test_the_receiver_keeps_the_sender_s_time_whatever_its_own_round_trip(round_trip_ms):
    pair = Pair(Terms(SCHEMES, 0, round_trip_ms)).open_batch()
    announced = pair.now - 1000
    assert pair.receiver.listen(announced + TERMS.silence_ms - 100) == 1
    assert pair.receiver.listen(announced + TERMS.silence_ms) == 0


def test_release_0_1_0_is_refused_both_ways():
    """These bytes are that release's announcement and refusal for the same schemes."""
    pair = Pair()
    refusal = pair.receiver.hear(bytes.fromhex("1000 0000 d431 ce13"), 0)
    assert (refusal[:4].hex(), pair.receiver.refused) == ("30000000", True)
    assert pair.announcement()[4:] != bytes.fromhex("d431 ce13")
    pair.sender.hear(bytes.fromhex("3000 0000 d431 ce13"), 0)
    assert pair.sender.refused


def test_the_tuner_hears_the_receiver_s_snr_and_that_of_its_answer():
    pair, heard = Pair().open_batch(), []
    pair.tuner.observe = lambda *report: heard.append(report[4])
    pair.tuner.hint = heard.append
    first, _ = pair.tags(2)
    pair.receiver.count(first, snr_db=3)
    pair.receiver.measure(-7)
    pair.sender.hear(pair.exchange(answered=False), pair.now, snr_db=9)
    assert heard == [-7, 9]


def test_receipts_say_which_packets_arrived_or_that_nobody_knows():
    pair, receipts = Pair(), {}
    pair.sender = Sender(pair.tuner, TERMS, on_receipt=receipts.__setitem__)
    *tags, extra = pair.open_batch().tags(messages.MAX_RECEIPTS + 1)
    for tag in tags[:40:3]:
        pair.receiver.count(tag)
    pair.exchange()
    assert (extra, receipts) == (None, {tag: tag in tags[:40:3] for tag in tags})
    (tag,) = pair.tags(1)
    pair.receiver = Receiver(TERMS)
    pair.exchange()
    assert receipts[tag] is None


def test_a_sender_whose_repeats_drown_late_answers_learns_to_wait():
    sender, receiver = Sender(LinkTuner(SCHEMES), TERMS), Receiver(TERMS)
    answer, due, packets = None, 0, 0
    for now in range(0, 1_200_000, 100):
        if answer and now >= due:
            sender.hear(answer, now)
            answer = None
        if announcement := sender.announce(now):
            answer, due = receiver.hear(announcement, now), now + 8000
        elif sender.linked and (tag := sender.tag(now)) is not None:
            receiver.count(tag)
            packets += 1
    assert packets > 8000
    assert 8000 <= sender.round_trip_ms <= 9000


def test_a_receiver_flashed_with_other_terms_stops_the_data():
    pair = Pair().open_batch()
    pair.receiver = Receiver(Terms(SCHEMES, 3, 3000))
    pair.exchange()
    assert (pair.sender.refused, pair.sender.linked, pair.sender.scheme) == (True, False, 0)


@pytest.mark.parametrize(("masked", "expected"), [([], {0}), ([0], set())])
def test_in_silence_data_goes_out_on_the_safe_scheme_unless_that_is_forbidden(masked, expected):
    pair = Pair()
    pair.tuner.pin(None)
    pair.tuner.mask(masked)
    assert pair.tags_in_silence(8 * TERMS.round_trip_ms) == []
    assert set(pair.tags_in_silence(TERMS.silence_ms)) == expected


def test_a_new_pin_ends_the_batch_at_once():
    pair = Pair().open_batch()
    pair.tags(1)
    pair.tuner.pin(2)
    assert pair.tags(1) == [None]
    before = pair.now
    pair.exchange()
    assert (pair.sender.scheme, pair.now - before) == (2, 1000)


@given(st.lists(st.binary(max_size=12) | st.binary(min_size=8, max_size=8)), st.integers())
def test_both_ends_get_over_any_bytes(junk, tag):
    pair = Pair().open_batch()
    pair.receiver.count(tag)
    for message in junk:
        pair.sender.hear(message, pair.now)
        pair.receiver.hear(message, pair.now)
    pair.open_batch().open_batch()
    assert pair.sender.scheme == pair.receiver.listen(pair.now) == 1


def test_a_scheme_beyond_the_table_is_refused():
    receiver = Receiver(TERMS)
    answer = receiver.hear(messages.encode(messages.ANNOUNCE, 4, 0, TERMS.digest, 0xFFFF), 0)
    assert (messages.decode(answer)[0], receiver.listen(0)) == (messages.REFUSE, 0)


def test_the_default_silence_allows_for_the_slowest_packet():
    slow = rate_table([80, 5120], objective=Objective(8000, preamble_ms=500))
    assert TERMS.silence_ms == 40 * 3000 + 4 * 12
    assert Terms(slow, 0, 3000).silence_ms == 40 * 3000 + 4 * 100_500


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Terms(SCHEMES, 4, 3000), "safe must be"),
        (lambda: Terms(SCHEMES, 0, 0), "round_trip_ms must be"),
        (lambda: Terms(SCHEMES, 0, 3000, silence_ms=9000), "silence_ms must be .* from 24048"),
        (lambda: Terms(rate_table([1], objective=Objective(10**6)), 0, 3000), "takes hours"),
        (lambda: Sender(LinkTuner(rate_table([1, 2])), TERMS), "different scheme tables"),
    ],
)
def test_bad_terms_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


@given(st.sampled_from([2**29, 2**30, 2**62]), st.integers(-1000, 1000), st.integers(0, 2**28))
def test_elapsed_time_is_right_across_any_port_s_wrap(period, start, ms):
    assert elapsed((start + ms) % period, start % period) == ms
