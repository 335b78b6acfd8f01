"""The client and the agent over a simulated UART, in simulated time."""

from types import SimpleNamespace

import numpy as np
import pytest

from modemtune import protocol
from modemtune.agent import Agent
from modemtune.irsa import IrsaTuner
from modemtune.link import POLICIES, LinkTuner
from modemtune.schemes import Objective, frame_table, ofdm_grid, rate_table
from modemtune_host.board import exchange
from modemtune_host.board.client import Client
from modemtune_host.board.line import Line, Wire
from modemtune_host.errors import ModemtuneError
from modemtune_host.hil.checking import Checked
from modemtune_host.hil.link import LinkJob
from modemtune_host.sim import loop
from modemtune_host.sim.irsa.network import Network
from modemtune_host.sim.link import channels

TABLE = rate_table([80, 5120, 2560, 1280, 640, 10240])
FIELD_LINE = Line(baud=9600, receive_buffer=64, fault_rate=0.01)


class Cable:
    """A serial port at one end, and at the other a board that polls every `period_s`."""

    name = "the cable"

    def __init__(self, line, period_s=0.0, tuners=()):
        self.now = self._next_poll = 0.0
        self.baudrate = line.baud or 115_200
        self._line, self._period_s = line, period_s
        self._down, self._up = Wire(line, "down"), Wire(line, "up")
        self._received, self._buffer = bytearray(), bytearray()
        self.reset_board(tuners)

    def reset_board(self, tuners=()):
        uart = SimpleNamespace(
            any=self._buffer.__len__,
            readinto=self._board_reads,
            write=lambda data: self._up.put(data, self.now),
        )
        self.agent = Agent(uart, tuners)

    def _board_reads(self, into):
        into[0] = self._buffer.pop(0)
        return 1

    @property
    def in_waiting(self):
        return len(self._received)

    def write(self, data):
        self._down.put(data, self.now)

    def read(self, count):
        if not self._received:
            self.now += self.timeout
            self._buffer += self._down.take(self.now)
            del self._buffer[self._line.receive_buffer or len(self._buffer) :]
            if self.now >= self._next_poll:
                self._next_poll = self.now + self._period_s
                self.agent.poll()
            self._received += self._up.take(self.now)
        data = bytes(self._received[:count])
        del self._received[:count]
        return data


@pytest.fixture
def connect(monkeypatch):
    def connect(line=Line(), **board):  # noqa: B008
        cable = Cable(line, **board)
        monkeypatch.setattr(exchange, "time", SimpleNamespace(monotonic=lambda: cable.now))
        return Client(cable), cable

    return connect


def test_a_thousand_decisions_and_the_state_cross_a_slow_noisy_line_unchanged(connect):
    client, _ = connect(FIELD_LINE)
    link = channels.paper()
    twin = LinkTuner(link.schemes, seed=3)
    remote = client.link_tuner(link.schemes, seed=3)
    on_board = loop.run(remote, link.world(3), 1000)
    assert np.array_equal(on_board.choices, loop.run(twin, link.world(3), 1000).choices)
    assert remote.save() == twin.save()
    assert client.exchange.repeats > client.exchange.lines


def test_frames_measurements_and_time_cross_it_too(connect):
    client, _ = connect(FIELD_LINE)
    schemes = frame_table([(1008, 3410), (4080, 4400)], None, Objective(turnaround_ms=30), [-2, 5])
    twin, remote = LinkTuner(schemes), client.link_tuner(schemes)
    for tuner in twin, remote:
        tuner.hint(snr_db=-4)
        tuner.observe(tuner.choose(), 0, snr_db=0)
        tuner.elapse(3_600_000)
        tuner.observe(tuner.choose(), 3, 4, snr_db=9)
    assert remote.save() == twin.save() != LinkTuner(schemes).save()


def test_an_irsa_tuner_with_reports_longer_than_a_line_crosses_it_too(connect):
    client, _ = connect(FIELD_LINE)
    network = Network(120, 40, [{2: 75, 3: 25}, {3: 100}], weights=[1, 2] * 20)
    twin = IrsaTuner(**network.tuner_options())
    remote = client.irsa_tuner(**network.tuner_options())
    loop.run(Checked(remote, twin, "IRSA tuner"), network.world(remote, 1), 100)
    for tuner in twin, remote:
        tuner.set_sources(2)
        tuner.observe(100, np.array([26, 3]))  # too many for a letter
    assert remote.save() == twin.save()


def test_a_clean_line_at_9600_baud_needs_no_repeats(connect):
    client, cable = connect(Line(baud=9600, receive_buffer=64))
    LinkJob("paper", channels.paper(), 200).run(client)
    assert client.exchange.repeats == 0
    assert cable.now < 200 * 0.08


def test_the_host_learns_to_wait_for_a_board_that_polls_rarely(connect):
    client, _ = connect(Line(baud=9600, receive_buffer=64), period_s=0.3)
    remote = client.link_tuner(TABLE)
    for _ in range(40):
        remote.choose()
    before = client.exchange.repeats
    for _ in range(100):
        remote.choose()
    assert client.exchange.repeats - before < 25


def test_a_board_that_polls_rarely_is_not_given_up_on_a_noisy_line(connect):
    client, _ = connect(FIELD_LINE, period_s=0.3)
    twin, remote = LinkTuner(TABLE), client.link_tuner(TABLE)
    for _ in range(100):
        twin.observe(twin.choose(), 1)
        remote.observe(remote.choose(), 1)
    assert remote.save() == twin.save()


@pytest.mark.parametrize("policy", POLICIES)
def test_any_table_policy_and_option_reaches_the_board(connect, policy):
    objective = Objective(4096, preamble_ms=50, per_joule=True, listen_mw=80)
    schemes = ofdm_grid([64, 512], [16, 250], 25_000, [(1, 500, 900), (2, 750, 4000)], objective)
    options = {"policy": policy, "seed": 2**64 - 1, "delay_spread_us": 4000}
    twin, remote = LinkTuner(schemes, **options), connect()[0].link_tuner(schemes, **options)
    for tuner in twin, remote:
        tuner.mask([1, 2])
        tuner.cap(30_000)
        for _ in range(20):
            tuner.observe(tuner.choose(), np.int64(3), 4)
    assert remote.save() == twin.save()
    assert remote.explain(3) == str(twin.explain(3))
    assert remote.estimate(0) == twin.estimate(0)


def test_an_operator_steers_the_applications_tuner_and_restores_it(connect):
    own, taught = LinkTuner(TABLE), LinkTuner(TABLE)
    taught.observe(2, 90, 100)
    client, _ = connect(tuners=[own])
    assert client.identity.tuners == 1
    client.tuner(0).restore(taught.save())
    assert own.save() == taught.save()
    client.tuner(0).pin(4)
    assert own.choose() == 4


def test_the_boards_refusal_is_a_value_error_and_the_session_goes_on(connect):
    client, _ = connect()
    remote = client.link_tuner(TABLE)
    with pytest.raises(ValueError, match=r"policy must be one of .* not 'a;\$!'"):
        client.link_tuner(TABLE, policy="a;$!")
    with pytest.raises(ValueError, match="not a saved tuner state"):
        remote.restore(b"nonsense")
    remote.observe(6, 1)
    with pytest.raises(ValueError, match="scheme must be"):
        remote.choose()
    assert remote.choose() == LinkTuner(TABLE).choose()


def test_a_reset_is_reported_on_a_noisy_line(connect):
    client, cable = connect(FIELD_LINE)
    remote = client.link_tuner(TABLE)
    cable.reset_board()
    with pytest.raises(exchange.BoardReset, match="the cable reset"):
        remote.choose()


def test_silence_is_reported_when_patience_runs_out(connect):
    client, cable = connect()
    cable.agent.poll = lambda: False
    start = cable.now
    with pytest.raises(exchange.NoAnswer, match="may have reset or lost power"):
        client.call("C", 0)
    assert cable.now - start == pytest.approx(10, abs=0.1)


def test_a_line_that_damages_every_request_is_reported_as_noisy(connect):
    client, cable = connect()
    write = cable.write
    cable.write = lambda line: write(line.replace(b"*", b"**"))
    with pytest.raises(exchange.NoAnswer, match="too noisy"):
        client.call("C", 0)


def test_another_protocol_version_is_refused(connect, monkeypatch):
    monkeypatch.setattr(protocol, "VERSION", 2)
    with pytest.raises(ModemtuneError, match="speaks protocol 1 and this host 2"):
        connect()


def test_a_flood_cannot_keep_the_application_from_its_watchdog():
    waiting = [1] * 10_000
    agent = Agent(SimpleNamespace(any=waiting.__len__, readinto=lambda _: waiting.pop()))
    assert not agent.poll()
    assert len(waiting) == 10_000 - 128
