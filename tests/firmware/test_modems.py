"""The drivers against emulated modems, and against all that a serial line can do."""

from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modemtune.modems import nmea
from modemtune.modems.micromodem import Micromodem
from modemtune.modems.popoto import Popoto
from modemtune.modems.timing import FrameTimer
from modemtune.node import Node, wire
from modemtune.node.incoming import Incoming
from modemtune.schemes import rate_table
from modemtune_host.modems.water import Reception
from tests.firmware.modem_support import KINDS, Bench, airtime

every_kind = pytest.mark.parametrize("kind", KINDS)


@every_kind
@pytest.mark.parametrize("is_bytewise", [False, True])
def test_full_and_failed_packets_come_with_their_sender_mode_and_snr(kind, is_bytewise):
    bench = Bench(kind)
    if is_bytewise:
        bench.near.spoil = bench.far.spoil = lambda data: [bytes([byte]) for byte in data]
    bench.ready()
    for mode, size in KINDS[kind][2].items():
        data = bytes(i * 7 % 256 for i in range(size))
        bench.reception = Reception(True, 7.6)
        assert bench.carry(mode, data) == (1, 2, mode, data, 8)
        bench.reception = Reception(False, -3.2)
        assert bench.carry(mode, data[:150]) == (1, 2, mode, None, -3)
    bench.reception = Reception(True)
    assert bench.carry(mode, b"\n$*{") == (1, 2, mode, b"\n$*{", None)


@every_kind
def test_the_frame_table_is_the_modem_s_own(kind):
    bench = Bench(kind).ready()
    timer = FrameTimer(bench.near.driver)
    assert bench.run(300_000, timer.step)
    assert [frame[:2] for frame in timer.frames] == list(KINDS[kind][2].items())
    for mode, size, ms in timer.frames:
        serial_ms = 2 * size * 10_000 / bench.near.modem.baud
        assert 0 <= ms - airtime(mode, size) <= serial_ms + 450
    assert len(bench.water.frames) == (0 if kind == "plain" else len(timer.frames))


def test_frames_are_timed_at_the_user_s_own_size():
    bench = Bench("micromodem").ready()
    timer = FrameTimer(bench.near.driver, [300])
    assert bench.run(60_000, timer.step)
    assert [size for _, size, _ in timer.frames] == [192, 300, 300]


@every_kind
def test_a_packet_waits_for_a_busy_modem(kind):
    bench = Bench(kind).ready()
    bench.near.modem.is_hearing = True  # and has not said so
    bench.water.at(bench.water.now + 2500, lambda: setattr(bench.near.modem, "is_hearing", False))
    assert bench.carry(1, b"late")[3] == b"late"
    assert ("usy" in bench.near.driver.problem, len(bench.water.frames)) == (True, 1)


@every_kind
def test_a_packet_that_is_always_refused_is_given_up(kind):
    bench = Bench(kind).ready()
    bench.near.modem.is_hearing = True
    bench.near.driver.send(2, 1, b"never")
    assert bench.run(10_000, bench.near.driver.is_ready)
    assert (bench.near.driver.took_ms, bench.water.frames) == (0, [])


@every_kind
def test_a_modem_that_reboots_is_set_up_again(kind):
    bench = Bench(kind).ready()
    bench.far.modem.reboot()
    bench.near.driver.send(2, 1, b"cut short")
    bench.water.at(bench.water.now + 200, bench.near.modem.reboot)
    bench.run(70_000)
    assert (bench.far.modem.address, bench.near.driver.took_ms) == (2, 0)
    assert bench.ready().carry(1, b"again") == (1, 2, 1, b"again", 8)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("end", ["near", "far"])
def test_a_silent_reboot_is_noticed_in_steady_traffic(kind, end):
    bench = Bench(kind).ready()
    modem = getattr(bench, end).modem
    address = modem.address
    getattr(bench, end).spoil = lambda data: [data.replace(b"INIT", b"IN?T")]
    modem.reboot()
    for _ in range(6000):
        if bench.near.driver.is_ready() and bench.water.now % 4000 < 20:
            bench.near.driver.send(2, 1, b"busy")
        bench.run(20)
    assert len(bench.water.frames) > 10
    assert modem.address == address


def test_an_error_about_something_else_does_not_send_a_packet_twice():
    bench = Bench("micromodem").ready()
    bench.water.at(bench.water.now + 200, lambda: bench.near.modem._refuse("Unknown command"))
    bench.carry(1, b"once")
    assert not bench.run(5000, lambda: len(bench.water.frames) > 1)


@pytest.mark.parametrize("kind", ["popoto", "popoto-tcp"])
def test_a_popoto_s_packet_fails_if_the_line_lost_some_of_it(kind):
    bench = Bench(kind).ready()
    bench.far.spoil = lambda data: [data.replace(b"7,7,7,", b"7,")]
    assert bench.carry(1, bytes([7] * 30))[:4] == (1, 2, 1, None)


def test_a_mode_is_not_dropped_because_the_modem_was_busy_for_a_while():
    bench = Bench("micromodem").ready()
    bench.near.modem.is_hearing, timer = True, FrameTimer(bench.near.driver)
    bench.water.at(bench.water.now + 25_000, lambda: setattr(bench.near.modem, "is_hearing", False))
    assert bench.run(300_000, timer.step)
    assert [mode for mode, _, _ in timer.frames] == [1, 3, 5]


def test_an_error_about_something_else_does_not_spoil_the_frame_table():
    tables = []
    for errors in 0, 1:
        bench = Bench("micromodem").ready()
        bench.near.modem._airtime, timer = lambda mode, size: 3250, FrameTimer(bench.near.driver)
        bench.water.at(bench.water.now + 500, partial(bench.near.modem._refuse, "Unknown"))
        bench.run(1000 * (not errors))
        assert bench.run(120_000, timer.step)
        tables.append(timer.frames)
    assert tables[0] == tables[1]


@pytest.mark.parametrize("kind", ["popoto", "popoto-tcp"])
def test_a_popoto_s_garbled_data_ends_its_packet_in_either_order_of_replies(kind):
    bench = Bench(kind).ready()
    bench.far.spoil = lambda data: [data.replace(b"[7", b"7")]
    for _ in range(2):
        assert bench.carry(1, bytes([7] * 3), ms=4000)[:4] == (1, 2, 1, None)


def nodes(kind, state=None, schemes=None, receipts=None, modes=None):
    """Return a bench whose near node has room for a packet."""
    bench = Bench(kind)
    if modes:
        bench.near.modem.sizes = dict.fromkeys(modes, 255)
    bench.near.node = Node(bench.near.driver, schemes, on_receipt=receipts)
    bench.far.node = Node(bench.far.driver)
    if state:
        bench.near.node.restore(state)
    assert bench.run(120_000, lambda: bench.near.node.room(2))
    return bench


@every_kind
def test_a_node_whose_modem_dies_can_sleep_and_blames_no_scheme(kind):
    receipts, reports = [], []
    bench = nodes(kind, receipts=lambda *receipt: receipts.append(receipt))
    node, take = bench.near.node, bench.near.modem.take
    node.link(2).tuner.observe = lambda *report: reports.append(report)
    bench.near.modem.take = lambda time, line: None
    number = node.send(2, b"never", last=True)
    assert bench.run(120_000, node.is_idle)
    bench.near.modem.take = take
    assert bench.run(120_000, lambda: receipts)
    assert (receipts, reports) == ([(2, number, False)], [])


@pytest.mark.parametrize(("kind", "word"), [("micromodem", b"TXF"), ("popoto", b"TxC")])
def test_a_packet_whose_going_was_not_heard_of_gets_a_true_receipt(kind, word):
    receipts = []
    bench = nodes(kind, receipts=lambda *receipt: receipts.append(receipt))
    bench.near.spoil = lambda data: [data.replace(word, b"?")]
    bench.far.node.step = lambda now, step=bench.far.node.step: bench.water.now > deaf and step(now)
    deaf = bench.water.now + 65_000  # so that no report comes before the driver has given up
    number = bench.near.node.send(2, b"went", last=True)
    bench.run(20_000)
    bench.near.spoil = lambda data: [data]
    assert bench.run(120_000, lambda: receipts)
    assert receipts == [(2, number, True)]


def test_a_packet_that_the_modem_sent_twice_is_delivered_once():
    bench, got = Bench("plain").ready(), []
    far = Node(bench.far.driver)
    for number in 1, 1, 2:
        bench.near.driver.send(2, 1, bytes((wire.REVISION | wire.DATA, number, number)))
        bench.far.node = SimpleNamespace(step=lambda now: got.append(far.step(now)))
        bench.run(3000)
    assert [packet.data for packet in got if packet] == [b"\1", b"\2"]


def test_a_number_that_has_come_round_during_a_sleep_is_no_repeat():
    before, message = Incoming(), bytes((wire.REVISION | wire.DATA, 7, 0))
    assert before.hear(message, None)
    assert Incoming(before.memory).hear(message, None)


def test_a_saved_table_that_the_modem_no_longer_fits_is_timed_again():
    node = nodes("popoto-tcp").near.node
    node.send(2, b"unreported")
    again = nodes("popoto-tcp", node.save(), modes=(0, 1)).near.node
    assert [mode for mode, _, _ in again.frames()] == [0, 1]


def test_a_scenario_with_other_modes_than_the_modem_is_named():
    node = nodes("popoto-tcp", schemes=rate_table([80, 640])).near.node
    assert "the modem has 5 modes and the scenario 2" in node.problem


@every_kind
def test_a_silent_modem_is_named(kind):
    bench = Bench(kind)
    bench.near.spoil = lambda data: [None]
    bench.run(25_000)
    assert bench.near.driver.problem == "the modem does not answer as address 1"
    assert not bench.near.driver.is_ready()


LINES = [
    nmea.sentence("CARXP,1"),
    nmea.sentence("CAREV,1,AUV,x"),
    nmea.sentence("CARFP,1"),
    nmea.sentence("CACST,8,0"),
    nmea.sentence("GPRMC,1,2"),
    b'{"Header":[0,1]}\r',
    b'{"Data":[300]}\r',
    b'{"Data":"text"}\r',
    b'{"Data":9999999999999}\r',
    b'{"SNRdB":NaN}\r',
    b'{"SNRdB":1e999}\r',
    b'{"PopotoModulations":7}\r',
    b"Popoto->\x1b[1m{\r\n",
    b"HEARD 1\n",
    b"MODES\n",
]


@given(st.sampled_from(list(KINDS)), st.lists(st.sampled_from(LINES) | st.binary(), max_size=8))
def test_a_driver_gets_over_any_bytes(kind, junk):
    bench = Bench(kind).ready()
    for piece in [*junk, b"\n"]:
        bench.far.driver.feed(piece, bench.water.now - 3000)
    bench.far.driver.feed(None, bench.water.now + 60_000)
    assert not any(packet.data for packet in iter(bench.far.driver.receive, None))
    assert bench.carry(1, b"ok")[3] == b"ok"


def test_a_line_that_never_ends_does_not_fill_the_heap():
    driver = Popoto(1)
    for _ in range(100):
        driver.feed(bytes(1000), 0)
    assert len(driver._line) <= 8192


def test_a_sentence_with_a_bad_checksum_yields_no_data():
    bench = Bench("micromodem").ready()
    bench.far.spoil = lambda data: [data.replace(b"6", b"7") if b"6162" in data else data]
    assert bench.carry(1, b"ab" * 40)[:4] == (1, 2, 1, None)


@pytest.mark.parametrize(
    "lists",
    ["1;2;6162;,1;1;63;", ",1;2;6162;1;1;63", "1;3;616263;"],
    ids=["both", "goby", "acomms"],
)
def test_the_older_sentence_is_read_as_either_client_reads_it(lists):
    driver = Micromodem(2)
    driver.feed(nmea.sentence(f"CARDP,1,2,5,0,0,{lists}"), 0)
    driver.feed(None, 500)
    assert driver.receive().data == b"abc"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((2, 4, b"x"), "no mode 4"),
        ((2, 1, bytes(193)), "1 to 192"),
        ((256, 1, b"x"), "destination"),
    ],
)
def test_a_packet_that_cannot_go_is_named(arguments, cause):
    driver = Micromodem(1)
    with pytest.raises(ValueError, match=cause):
        driver.send(*arguments)
    assert not driver.is_sending()
