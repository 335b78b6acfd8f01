"""The sentences here have the fields of real ones, as WHOI's client reads them."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from modemtune.modems.nmea import sentence
from modemtune_host import scenario
from modemtune_host.replay import read_logs

START = datetime(2025, 6, 6, 23, 55)
RNG = np.random.default_rng(0)
RATES = RNG.choice([1, 3, 5], 90)
FATES = np.array(["good", *RNG.choice(["good", "good", "bad", "garbled", "unheard"], 88), "good"])
SNR_DB = RNG.integers(-5, 20, 90)


def line(moment, body):
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}\tINFO\tnmea.from.modem\t{sentence(body).decode()}"


def transmitted(at, rate, kind, ack=0, frames=1):
    fields = f"3,0,200,5000,25000,{rate},1,2,{ack},{frames},{frames},{kind},28,25000"
    return line(at, f"CAXST,7,{at:%Y%m%d,%H%M%S.%f},{fields}")


def statistics(at, fate, rate, snr_db, kind=5, to=2):
    error = {"good": 0, "bad": 3, "garbled": 1}[fate]
    ends = "-1,255,255" if fate == "garbled" else f"{1 if kind == 5 else rate},001,{to:03}"
    detector = "06,32767,45,0102,0123,07,00,00,00,00"
    rest = f"1,0,150,{snr_db}.0,9.48,-100,-6.48,-01,0.01,51,25000,5000,0,{rate},1,00"
    return line(
        at, f"CACST,8,{min(error, 1)},{at:%Y%m%d%H%M%S.%f},{detector},{ends},{error},{kind},{rest}"
    )


def trial(folder, clock_error_s=0.0, kind=5):
    """Write the logs of a sender that sends every 8 s while it swims away, and of its receiver."""
    sender, receiver = [], [line(START, "CACFG,SRC,2")]
    for i, (rate, fate, snr_db) in enumerate(zip(RATES, FATES, SNR_DB, strict=True)):
        at = START + timedelta(seconds=8 * i)
        if kind == 5:
            sender += [line(at, f"CCTFP,0,0,2,1,{rate},0,0,,0102"), transmitted(at, 1, kind)]
        else:
            sender += [line(at, f"CCCYC,0,1,2,{rate},1,2"), transmitted(at, rate, kind, 1, 2)]
            acked = {"good": (1, 2), "bad": (1,)}.get(fate, ())
            sender += [line(at, f"CAACK,2,1,{frame},1") for frame in acked]
        at += timedelta(seconds=clock_error_s + 0.5 + 0.06 * i)
        receiver.append(line(at, "CAREV,235500,AUV,2.1.9"))
        if fate != "unheard":
            receiver.append(statistics(at, fate, rate, snr_db, kind))
        if i % 20 == 0:  # a ping, and a packet for another modem
            receiver.append(statistics(at + timedelta(seconds=4), "good", -1, 30))
            receiver.append(statistics(at + timedelta(seconds=1), "good", rate, 30, to=7))
    receiver.append("$CACST,8,0,2025*00\r\n")
    for name, lines in ("tx.log", sender), ("rx.log", receiver):
        (folder / name).write_text("".join(lines))
    return folder / "tx.log", folder / "rx.log"


@pytest.mark.parametrize(("clock_error_s", "kind"), [(0, 5), (-1e9, 5), (37, 3)])
def test_the_two_ends_give_every_packet_whatever_their_clocks(tmp_path, clock_error_s, kind):
    [log] = read_logs(trial(tmp_path, clock_error_s, kind)[::-1])
    assert [log.blank.names[scheme] for scheme in log.chosen] == [f"rate {r}" for r in RATES]
    assert log.delivered.tolist() == (FATES == "good").tolist()
    np.testing.assert_equal(log.snr_db, np.where(FATES == "unheard", np.nan, SNR_DB))
    assert log.times_s.tolist() == list(range(0, 720, 8))
    assert not log.gaps
    assert "1 damaged" in log.notes[0]


def test_a_receiver_alone_is_known_to_lack_packets(tmp_path):
    [log] = read_logs(trial(tmp_path)[1:], scenario.load_link("micromodem"))
    assert len(log) == np.isin(FATES, ["good", "bad"]).sum()
    assert "never detected" in log.gaps


def test_a_sender_alone_needs_acknowledgements(tmp_path):
    [log] = read_logs(trial(tmp_path, kind=3)[:1])
    assert log.delivered.tolist() == (FATES == "good").tolist()
    with pytest.raises(ValueError, match="give the receiver's log too"):
        read_logs(trial(tmp_path)[:1])


def test_logs_of_different_trials_are_refused(tmp_path):
    sender, receiver = trial(tmp_path)
    moments = (START + timedelta(seconds=11.3 * i) for i in range(50))
    receiver.write_text("".join(statistics(at, "good", 5, 9) for at in moments))
    with pytest.raises(ValueError, match="of the same trial"):
        read_logs([sender, receiver])


def both_ends(folder, rates, arrives, travel_s=lambda i: 0.7, idles=False, unlogged=()):
    """Write logs of a packet every 10 s. A receiver that `idles` says something for each."""
    sender, receiver = [], []
    for i, rate in enumerate(rates):
        at = START + timedelta(seconds=10 * i + 1800 * (i // 100))
        sender += [line(at, f"CCTFP,0,0,2,1,{rate},0,0,,0102"), transmitted(at, 1, 5)]
        sender = [text for back, text in enumerate(sender[::-1]) if (i, back) not in unlogged][::-1]
        at += timedelta(seconds=travel_s(i))
        receiver += [statistics(at, "good", rate, 9)] * arrives(i)
        receiver += [line(at + timedelta(seconds=2), "CAREV,235500,AUV,2.1.9")] * idles
    for name, lines in ("tx.log", sender), ("rx.log", receiver):
        (folder / name).write_text("".join(lines))
    [log] = read_logs([folder / "tx.log", folder / "rx.log"])
    return log


def test_packets_are_still_paired_after_the_range_has_changed_in_a_pause(tmp_path):
    rates = np.resize(RATES, 300)
    log = both_ends(tmp_path, rates, lambda i: i % 10 != 5, lambda i: 0.7 + 3 * (i // 100 == 1))
    assert (len(log), log.delivered.sum()) == (300, 270)
    assert log.blank.schemes.frame_fraction(2) == (8 * 2048, 3200, 1)


@pytest.mark.parametrize("idles", [False, True])
def test_a_last_rate_that_is_never_heard_counts_as_lost_or_is_named(tmp_path, idles):
    log = both_ends(tmp_path, np.repeat([1, 3, 5], 100), lambda i: i < 203, idles=idles)
    assert (len(log), "many on rate 5" in log.gaps) == ((300, False) if idles else (203, True))


@pytest.mark.parametrize("back", [0, 1], ids=["statistics", "command"])
def test_a_missing_sentence_does_not_shift_the_later_packets(tmp_path, back):
    arrives = (np.arange(90) % 7 != 4).tolist()
    log = both_ends(tmp_path, np.resize([1, 3, 5], 90), arrives.__getitem__, unlogged=[(7, back)])
    assert log.delivered.tolist() == arrives[:7] + arrives[8:]


@pytest.mark.parametrize(("travel_s", "packets"), [(3, 106), (100, 100)])
def test_a_short_last_session_at_another_range_is_paired_or_left_out(tmp_path, travel_s, packets):
    rates = np.resize(RATES, 106)
    log = both_ends(tmp_path, rates, lambda i: True, lambda i: 0.7 + travel_s * (i >= 100))
    assert (len(log), log.delivered.sum()) == (packets, packets)
