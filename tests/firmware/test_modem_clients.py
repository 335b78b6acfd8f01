"""Our drivers and emulated modems against the makers' own clients. This checks syntax only."""

import json
import socket
from contextlib import closing

import pytest
from acomms import Micromodem as Client
from acomms.flexibledataprotocol import FDPacket
from acomms.micromodem import nmeaChecksum32
from popoto.popoto import popoto as PopotoClient

from modemtune.modems import nmea
from modemtune.modems.micromodem import Micromodem
from modemtune.modems.popoto import Popoto
from modemtune_host import scenario
from modemtune_host.modems.water import Reception
from tests.firmware.modem_support import Bench, airtime

DATA = bytes(range(250))


@pytest.fixture
def whoi(tmp_path):
    """WHOI's client, which only logs what it cannot parse."""
    client = Client(log_path=str(tmp_path))
    client.complaints = []
    client._daemon_log.error = client._daemon_log.warn = client.complaints.append
    return client


def read_to(client, said):
    for line in said.decode().splitlines():
        client._process_incoming_nmea(line)


@pytest.mark.parametrize("version", ["2.0.35490", "2.1.9", "3.0.0-rc2"])
def test_our_micromodem_commands_are_the_client_s(whoi, version):
    bench = Bench("micromodem")
    bench.near.modem.version = version
    assert bench.ready().carry(5, DATA)[3] == DATA
    read_to(whoi, bench.near.said)
    for name, value in ("SRC", 1), ("CST", 1), ("RXP", 1), ("psk.packet.mod_hdr_version", 1):
        whoi.set_config(name, value, None)
    whoi.get_config("info", None)
    whoi.get_config("SRC", None)
    whoi.send_fdpacket(FDPacket(1, 2, 1, 5, 0, databytes=DATA))
    assert set(bench.near.told.decode().splitlines(True)) == set(whoi.serial_tx_queue.queue)
    assert (whoi.id, whoi.fw_version, whoi.complaints) == (1, version, [])


@pytest.mark.parametrize("is_whole", [True, False])
def test_the_client_reads_our_emulated_micromodem_as_our_driver_does(whoi, is_whole):
    bench, packets = Bench("micromodem").ready(), []
    bench.reception = Reception(is_whole, -4.0)
    ours = bench.carry(3, DATA * 2)
    bench.far.driver.output = nmea.sentence("CCXYZ,1")
    bench.run(1000)
    whoi.fdp_listeners.append(packets.append)
    read_to(whoi, bench.far.said)
    (packet,) = packets
    data, statistics = packet.databytes if packet.packet_is_good else None, packet.cyclestats
    assert (packet.src, packet.dest, packet.dataframe_rate, data, statistics.snr_in) == ours
    assert (statistics.src, statistics.dest, statistics.data_rate) == ours[:3]
    assert (statistics.num_bad_data_frames, b"CAERR" in bench.far.said) == (not is_whole, True)
    assert whoi.complaints == []


def test_the_long_checksum_is_the_client_s():
    body = "CATXF,2048"
    # The client's own function leaves off the last digit.
    lines = [f"${body}*{nmeaChecksum32(body):0>7}{last:X}".encode() for last in range(16)]
    accepted = []
    for line in lines:
        driver = Micromodem(1)
        driver.feed(line + b"\r\n", 0)
        accepted.append(driver.problem is None)
    assert sum(accepted) == 1


def test_the_micromodem_s_frames_are_the_client_s():
    from acomms.messageparams import FDPDataRates

    theirs = [(number, rate.maxpacketsize, 0) for number, rate in FDPDataRates.items()]
    assert Micromodem(1).modes == theirs


@pytest.fixture
def popoto():
    """The maker's client, and the end of its connection that a modem would hold."""
    with closing(socket.create_server(("127.0.0.1", 0))) as server:
        client = PopotoClient("127.0.0.1", server.getsockname()[1], skip_params_load=True)
        with closing(server.accept()[0]) as connection:
            connection.settimeout(30)
            yield client, connection
            client.is_running = False  # or it would try to connect again
            client.rxThread.join()
            client.close()


def test_our_popoto_commands_are_the_client_s_and_it_reads_our_emulator(popoto):
    client, connection = popoto
    assert client.MapPayloadModesToRates == scenario.load_link("popoto").rates
    assert len(client.MapPayloadModesToRates) == len(Popoto(1).modes)
    bench = Bench("popoto-tcp")
    for end in bench.near, bench.far:
        end.modem.sizes = dict.fromkeys(range(3), 255)
    bench.ready().carry(2, DATA)

    client.cachingEnabled = False
    client.set("StreamingTxLen", 0)
    client.getPopotoModulations()
    client.set("LocalID", 1)
    client.get("LocalID")
    for setting in ("LocalID", 1), ("RemoteID", 2), ("PayloadMode", 2):
        client.set(*setting)
    client.transmitJSON({"Payload": {"Data": list(DATA)}})
    ours = list(map(json.loads, bench.near.told.splitlines()))
    with connection.makefile("rb") as theirs:
        assert ours == [json.loads(theirs.readline()) for _ in range(8)]

    connection.sendall(bench.near.said + bench.far.said)
    assert client.waitForSpecificReply("Alert", "TxComplete") == {"Alert": "TxComplete"}
    assert client.waitForSpecificReply("Header")["Header"][1:3] == [1, 2]
    assert bytes(client.waitForSpecificReply("Data")["Data"]) == DATA
    assert client.waitForSpecificReply("SNRdB") == {"SNRdB": 7.6}
    rates = [8_000_000 / (airtime(mode, 1001) - airtime(mode, 1)) for mode in range(3)]
    assert client.MapPayloadModesToRates == pytest.approx(rates, abs=1)
