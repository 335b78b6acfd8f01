"""One link between two nodes."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modemtune.link import LinkTuner
from modemtune.modems.modem import Packet
from modemtune.node import Node
from modemtune.schemes import rate_table
from modemtune.session.receiver import Receiver
from modemtune.session.sender import Sender
from modemtune.session.terms import Terms
from modemtune.store import Store
from modemtune_host.modems.ideal import IdealModem
from modemtune_host.modems.water import Reception
from tests.firmware.node_support import (
    CALM,
    MINUTE,
    MODES,
    PERFECT,
    Sea,
    Station,
    airtime,
    pair,
    table,
)

FOR_EVER = 10**9
BEST_PER_MINUTE = MINUTE / MODES[1][2]


def test_the_bytes_are_as_documented():
    sea, near, _ = pair([1, 1, 0, 0, 0, 0])
    sea.snr_db = lambda frame: 12
    near.node.new_tuner = lambda schemes, peer: pinned(schemes, 1)
    near.queue[2], near.marks_last = 2, True
    sea.run(MINUTE, near.is_done)
    heads = [frame.data.split(b"1 to")[0].hex(" ") for frame in sea.water.frames]
    assert heads == ["92 00 00", "9a 00 00 01 00", "82 01", "88 02", "b8 02 02 04 35"]


def pinned(schemes, scheme):
    tuner = LinkTuner(schemes)
    tuner.pin(scheme)
    return tuner


@pytest.mark.parametrize("turnaround_ms", [0, 3200])
def test_a_stream_settles_on_the_best_mode_and_follows_a_fade(turnaround_ms):
    sea = Sea()
    near, far = Station(sea, 1, schemes=table(turnaround_ms)), Station(sea, 2)
    near.queue[2], sea.control_loss = FOR_EVER, 0.1
    for sea.delivery, best in (CALM, 1), ([1, 0, 0.1, 0.95, 0.98, 0], 3):
        sea.run(10 * MINUTE)
        since, before = len(sea.water.frames), len(far.received)
        sea.run(10 * MINUTE)
        possible = 10 * MINUTE / (MODES[best][2] + turnaround_ms) * sea.delivery[best]
        assert len(far.received) - before > 0.7 * possible
        assert turnaround_ms or sea.modes(since).most_common(1)[0][0] == best


@pytest.mark.parametrize("gap_s", [1, 10, 120, 900, 86_400])
def test_sparse_traffic_arrives_and_the_link_is_silent_in_between(gap_s):
    sea, near, far = pair(PERFECT)
    for due in range(1, 401):
        near.queue[2] += 1
        sea.run(1000 * gap_s * due - sea.water.now, near.is_done)
        sea.water.run_until(1000 * gap_s * due)
    assert sea.run(10 * MINUTE, near.is_done)
    assert len(far.received) >= 0.95 * 400
    assert sea.reports() <= 400 + 3
    sounds = len(sea.water.frames)
    sea.run(10 * MINUTE)
    assert len(sea.water.frames) == sounds


@pytest.mark.parametrize("burst", [1, 10, 20])
@pytest.mark.parametrize(
    ("waits", "receiver"), [(False, "on"), (False, "saves"), (True, "saves"), (True, "forgets")]
)
def test_a_sleeping_node_learns_with_one_exchange_a_burst(burst, waits, receiver):
    sea, near, far = pair([1, 0.1, 0.9, 0.95, 0.98, 0])
    near.marks_last, reports = waits, []
    for _ in range(40 + 120 // burst):
        since, near.queue[2] = len(sea.water.frames), burst
        has_sent = lambda: not (near.queue[2] or near.modem.is_sending())  # noqa: E731
        assert sea.run(5 * MINUTE, near.is_done if waits else has_sent)
        state = near.node.save()
        near.switch_off()
        sea.run(5000)
        reports.append(sea.reports(since))
        sea.water.run_until(sea.water.now + 10 * MINUTE)
        near.boot(state, 10 * MINUTE)
        if receiver != "on":
            far.boot(far.node.save() if receiver == "saves" else None)
    later = near.sent[30:]  # the best mode delivers 90%
    assert len(set(later) & set(far.received)) >= 0.8 * len(later)
    assert sea.modes().most_common(1)[0][0] == 2
    assert max(reports[1:]) == 1


EVENTS = ["cut sender", "cut receiver", "sleep sender", "sleep receiver", "checkpoint", "nothing"]
STRETCHES = st.tuples(
    st.sampled_from(EVENTS),
    st.sampled_from([CALM, [0] * 6, [0.6] * 6, [1, 0, 0, 0, 0, 0]]),
    st.sampled_from([0, 0.5, 1]),
    st.sampled_from([0, 1, 7, 300]),
    st.integers(100, 90_000),
)


@settings(max_examples=60)
@given(st.lists(STRETCHES, max_size=10), st.integers(0, 99), st.sampled_from([0, 3200]))
def test_receipts_are_true_and_the_link_recovers_whatever_happens(stretches, seed, turnaround_ms):
    sea = Sea(seed=seed)
    near, far = Station(sea, 1, schemes=table(turnaround_ms)), Station(sea, 2)
    for event, sea.delivery, sea.control_loss, near.queue[2], ms in stretches:
        sea.run(ms)
        station = far if event.endswith("receiver") else near
        if event.startswith("cut"):
            station.boot()
        elif event != "nothing":
            station.boot(
                station.node.checkpoint() if event == "checkpoint" else station.node.save()
            )
    sea.delivery, sea.control_loss, near.queue[2] = [1] * 6, 0, 30
    assert sea.run(30 * MINUTE, near.is_done)
    received = set(far.received)
    assert len(received) == len(far.received)
    assert all(arrived in (None, name in received) for name, arrived in near.receipts.items())
    assert [near.receipts.get(name) for name in near.sent[-20:]] == [True] * 20


def test_the_tuner_is_told_what_the_receipts_say_with_both_snrs():
    sea, near, far = pair()
    sea.snr_db, near.queue[2] = lambda frame: 10 * frame.source, 300
    sea.run(MINUTE, lambda: near.node.link(2))
    tuner, reports, hints = near.node.link(2).tuner, [], []
    observe = tuner.observe
    tuner.observe = lambda *report: (reports.append(report), observe(*report))
    tuner.hint, sea.control_loss = hints.append, 0.2
    assert sea.run(60 * MINUTE, near.is_done)
    assert near.receipts == {name: name in far.received for name in near.sent}
    assert [sum(report[i] for report in reports) for i in (1, 2)] == [len(far.received), 300]
    assert ({report[4] for report in reports} - {None}, set(hints)) == ({10}, {20})


@pytest.mark.parametrize("delays_ms", [(100, 6000), (9000, 200), range(500, 8000, 700)])
def test_the_round_trip_is_measured_as_the_range_changes(delays_ms):
    sea = Sea()
    near, far = Station(sea, 1, 3000), Station(sea, 2, 20_000)
    near.queue[2] = FOR_EVER
    for sea.delay_ms in delays_ms:
        sea.run(20 * MINUTE // len(delays_ms))
    before = len(far.received)
    sea.run(5 * MINUTE)
    true_ms = 2 * sea.delay_ms + airtime(0, 6)
    assert near.node.link(2).round_trip_ms == pytest.approx(true_ms, rel=0.1, abs=400)
    assert len(far.received) - before > 0.5 * 5 * BEST_PER_MINUTE


def test_data_still_flows_on_the_safe_scheme_when_only_the_answers_are_lost():
    sea, near, far = pair()
    sea._delay = sea.water.delay_ms = lambda frame, to: 1300 if frame.source == 1 else None
    near.queue[2] = 5
    assert sea.run(30 * MINUTE, near.is_done)
    assert (len(far.received), set(sea.modes()), near.node.link(2).linked) == (5, {0}, False)


def test_a_node_gives_up_on_a_peer_that_has_gone_and_falls_silent():
    sea, near, far = pair()
    near.queue[2] = 200
    sea.run(10 * MINUTE, lambda: not near.queue[2])
    far.switch_off()
    assert sea.run(2 * MINUTE, near.is_done)
    sounds = len(sea.water.frames)
    sea.run(10 * MINUTE)
    assert len(sea.water.frames) == sounds


def heard(station, source, data):
    """Give a node a packet. Return what it passes on, and what it sends in reply."""
    since = len(station.sea.water.frames)
    station.modem._packets.append(Packet(source, station.address, 0, data))
    received = len(station.received)
    station.sea.run(1000)
    return station.received[received:], [frame.data for frame in station.sea.water.frames[since:]]


def test_an_announcing_end_or_another_revision_is_refused_and_never_misread():
    terms = Terms(rate_table([80, 640]), 0, 3000)
    station, sender = Station(Sea(), 2), Sender(LinkTuner(terms.schemes), terms)
    passed_on, (refusal,) = heard(station, 1, sender.announce(0))
    sender.hear(refusal, 0)
    assert (passed_on, sender.refused) == ([], True)
    assert "node 1 runs another release" in station.node.problem
    assert heard(station, 1, b"\xc8\x01later data") == ([], [b"\x30\0la\0\0\0\0"])
    assert heard(station, 1, refusal) == ([], [])
    assert Receiver(terms).hear(b"\x92\0\0", 0) is None


def test_a_node_that_is_refused_sends_no_data():
    sea = Sea()
    near = Station(sea, 1)
    near.queue[2] = 5
    for _ in range(20):
        sea.run(20_000)
        heard(near, 2, b"\x30\0\0\0\0\0\0\0")
    assert (near.node.link(2).refused, near.sent) == (True, [])


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0x80, 0xBF) | st.integers(0, 255), st.binary(max_size=8))))
def test_both_ends_get_over_any_bytes(junk):
    sea, near, far = pair([1] * 6)
    near.queue[2] = 10
    for head, rest in junk[:12]:
        heard(near, 2, bytes([head]) + rest)
        heard(far, 1, bytes([head]) + rest)
    near.queue[2] = 5
    assert sea.run(60 * MINUTE, near.is_done)
    assert near.sent[-1] in far.received


def test_every_peer_starts_from_a_link_tuner_s_state_even_after_a_sleep():
    taught = LinkTuner(table())
    taught.observe(3, 40, 40)
    taught.cap(1500)
    sea, near, _ = pair()
    near.boot(taught.save())
    near.boot(near.node.save())
    near.queue[2] = 10
    sea.run(MINUTE, near.is_done)
    assert sea.modes() == {3: 10}


@pytest.mark.parametrize("disk", ["safe", "full", "unsafe"])
def test_a_power_cut_before_the_next_save_gives_no_false_receipt(tmp_path, disk):
    sea, near, far = pair([1] * 6)
    store, near.marks_last = Store(str(tmp_path / "node")), True
    store.hazard = "a power cut can lose it" if disk == "unsafe" else None
    for wake, sea.delivery in enumerate([[1] * 6, [1] * 6, [1, 0, 0, 0, 0, 0], [1] * 6]):
        near.boot()
        assert store.restore(near.node) == (wake > 0)
        near.queue[2] = 1
        assert sea.run(MINUTE, near.is_done)
        if not wake:
            store.save(near.node)
        if disk == "full":
            store._slot = lambda generation, slot=store._slot: slot(1) if generation < 2 else "/"
    assert near.receipts == dict(zip(near.sent, [True, True, False, True], strict=True))
    assert len(far.received) == 3


def test_packets_that_a_sleeping_receiver_missed_are_not_blamed_on_the_channel():
    sea, near, far = pair([1] * 6)
    near.queue[2] = FOR_EVER
    sea.run(5 * MINUTE)
    sea.run(MINUTE, far.node.is_idle)
    state, tuner, reports = far.node.save(), near.node.link(2).tuner, []
    tuner.observe = lambda *report: reports.append(report[1:3])
    far.switch_off()
    sea.run(MINUTE)
    far.boot(state, MINUTE)
    sea.run(5 * MINUTE)
    assert reports
    assert all(delivered == sent for delivered, sent in reports)


def test_sleeps_in_which_nothing_is_sent_add_up():
    sea, near, _ = pair()
    near.queue[2] = 3
    sea.run(MINUTE, near.is_done)
    for _ in range(3):
        near.boot(near.node.save(), 60 * MINUTE)
    paused, tuner, near.queue[2] = [], LinkTuner(table()), 1
    tuner.elapse, near.node.new_tuner = paused.append, lambda schemes, peer: tuner
    sea.run(MINUTE, near.is_done)
    assert sum(paused) == pytest.approx(180 * MINUTE, abs=MINUTE)


@pytest.mark.parametrize("every", [2, 100])
def test_a_program_may_ask_for_room_only_now_and_then(every):
    sea, near, far = pair([1] * 6)
    for _ in range(20):
        sea.run(100 * every + 1000)
        if near.node.room(2):
            near._numbered[2, near.node.send(2, b"data")] = b"data"
    assert len(far.received) >= 6


def test_two_nodes_do_not_answer_each_other_s_failed_reports_for_ever():
    sea = Sea([1] * 6)
    near, far = (Station(sea, address, schemes=table(3200)) for address in (1, 2))
    for station, peer in (near, 2), (far, 1):
        station.queue[peer] = 3
        sea.run(MINUTE, station.is_done)
    sea.water.channel, since = lambda frame, to: Reception(False), len(sea.water.frames)
    near.modem._packets.append(Packet(2, 1, 0))
    sea.run(30 * MINUTE)
    assert 0 < len(sea.water.frames) - since <= 8


def test_damaged_polls_after_a_restart_do_not_pass_for_lost_packets():
    sea, near, far = pair([1] * 6)
    near.queue[2] = 5
    assert sea.run(MINUTE, lambda: len(far.received) == 5)
    far.boot()
    polls = iter([Reception(False)] * 3)
    sea.water.channel = lambda frame, to: next(polls, Reception(True))
    assert sea.run(5 * MINUTE, lambda: len(near.receipts) == 5)
    assert set(near.receipts.values()) - {True} == {None}


def test_time_awake_after_a_restore_reaches_the_tuner():
    sea, near, _ = pair()
    near.queue[2] = 10
    sea.run(MINUTE, near.is_done)
    near.boot(near.node.save(), slept_ms=5 * MINUTE)
    sea.run(10 * MINUTE)
    near.node.room(2)
    assert sea.run(MINUTE, lambda: near.node.link(2))
    assert near.node.link(2).ledger.memory()[1] == pytest.approx(15 * MINUTE, abs=10_000)


def test_a_seed_among_the_options_is_the_tuner_s():
    _, near, _ = pair()
    tuner = Node(near.modem, table(), options={"seed": 7}).new_tuner(table(), 2)
    assert tuner.save() == LinkTuner(table(), 7).save()


def test_the_version_1_sample_opens():
    """The sample must never be rewritten: it stands for the states on users' boards."""
    sea, near, _ = pair()
    near.boot(Path(__file__).with_name("samples").joinpath("node-v1.state").read_bytes())
    assert (near.node.frames(), near.node.has_places) == (MODES, True)
    near.queue[2] = 1
    sea.run(MINUTE, lambda: near.node.link(2))
    link = near.node.link(2)
    assert (link.ledger.number, link.ledger.unreported, link.tuner.favourite()) == (200, 43, 1)


def test_a_state_that_does_not_fit_is_refused_with_its_cause():
    sea, near, _ = pair()
    near.queue[2] = 10
    sea.run(MINUTE, near.is_done)
    state = near.node.save()
    for size in range(0, len(state), 7):
        with pytest.raises(ValueError, match=r"saved"):
            near.node.restore(state[:size])
    assert near.node.save() == state
    with pytest.raises(ValueError, match="made for other schemes"):
        Node(near.modem, rate_table([80, 160])).restore(state)


def test_mistakes_are_named():
    sea, near, _ = pair()
    with pytest.raises(ValueError, match="room for 0 bytes"):
        near.node.send(2, b"too soon")
    sea.run(MINUTE, lambda: near.node.room(2))
    with pytest.raises(ValueError, match="room for 126 bytes, and the packet has 127"):
        near.node.send(2, bytes(127))
    with pytest.raises(ValueError, match="safe must be"):
        Node(near.modem, safe=6)
    with pytest.raises(ValueError, match="8 bytes on the safe scheme"):
        Node(IdealModem(3, sea.water, [(0, 6, 100)], airtime))


def test_a_damaged_poll_s_late_answer_condemns_no_packet():
    """The round trip is nearly three times the first guess, so several polls are under way."""
    for seed in range(30):
        sea = Sea([0.85, 0.8, 0.8, 0.8, 0.8, 0.1], seed, 4000)
        sea.control_loss = 0.2
        near, far = (Station(sea, address, 3000, table(4000)) for address in (1, 2))
        near.queue[2] = 8
        sea.run(600_000, near.is_done)
        sea.run(10_000)
        assert [data for data in far.received if near.receipts.get(data) is False] == []
