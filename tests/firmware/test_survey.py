from collections import Counter

import pytest

from modemtune import packet_log
from modemtune.packet_log import PacketLog
from modemtune.schemes import frame_table
from modemtune.survey import LoggedTuner, Survey
from modemtune_host.board import runtimes
from modemtune_host.replay import read_logs

FRAMES = [(640, 1000), (10240, 1000), (2560, 1000), (1280, 1000), (5120, 1000), (20480, 1000)]
SCHEMES = frame_table(FRAMES)


class Clock:
    now = 2**29 - 5000  # about to wrap

    def __call__(self):
        return self.now % 2**29


def send(tuner, clock, packets):
    rows = []
    for _ in range(packets):
        scheme = tuner.choose()
        delivered = SCHEMES.rate(scheme) <= 2560
        clock.now += 1500
        tuner.observe(scheme, delivered, snr_db=-3 if delivered else None)
        rows.append((scheme, delivered))
    return rows


def test_a_survey_tries_every_allowed_scheme_throughout_and_the_contenders_most():
    survey = Survey(SCHEMES)
    survey.mask([5])
    chosen = [scheme for scheme, _ in send(survey, Clock(), 300)]
    assert all(set(chosen[at : at + 20]) == {0, 1, 2, 3, 4} for at in range(280))
    assert {scheme for scheme, _ in Counter(chosen).most_common(2)} == {2, 4}
    survey.pin(3)
    assert {survey.choose() for _ in range(6)} == {3}


@pytest.mark.parametrize("burst", [1, 3])
def test_a_survey_goes_on_through_deep_sleeps(burst):
    survey, chosen = Survey(SCHEMES), []
    for _ in range(90 // burst):
        chosen += send(survey, Clock(), burst)
        state, survey = survey.save(), Survey(SCHEMES)
        survey.restore(state)
    assert chosen == send(Survey(SCHEMES), Clock(), 90)


def test_a_torn_row_does_not_spoil_the_next(tmp_path):
    path = tmp_path / "trial.csv"
    path.write_text("time_s,scheme,rate_bps,sent,delivered,snr_db\n18.500,0,640,1,1,\n2")
    log = PacketLog(str(path), Clock())
    log.add(SCHEMES, 0, 1, 1, None)
    log.flush()
    assert path.read_text().splitlines()[1:] == ["18.500,0,640,1,1,", "19.000,0,640,1,1,"]


def test_a_log_on_a_disk_that_is_mounted_late_is_continued(tmp_path):
    path = tmp_path / "card" / "trial.csv"
    log = PacketLog(str(path), Clock())
    log.add(SCHEMES, 0, 1, 1, None)
    with pytest.raises(OSError, match="card"):
        log.flush()
    path.parent.mkdir()
    earlier = "time_s,scheme,rate_bps,sent,delivered,snr_db\n18.500,0,640,1,1,\n"
    path.write_text(earlier + "19.000,0,640,100,100,-1")
    log.flush()
    assert path.read_text() == earlier + "0.000,0,640,1,1,      \n"


def test_rows_that_a_failed_write_left_half_done_are_written_once(tmp_path):
    path = tmp_path / "trial.csv"
    log = PacketLog(str(path), Clock())
    for _ in range(2):
        log.add(SCHEMES, 0, 1, 1, None)
        log.flush()
        path.write_text(path.read_text() + "0.000,0,6")  # what a full disk took of the next
    assert [row.count(",") for row in path.read_text().splitlines()] == [5, 5, 5, 2]


def test_replay_reads_the_log_across_a_restart(tmp_path):
    path, clock, rows = tmp_path / "trial.csv", Clock(), []
    for _ in range(2):
        survey = Survey(SCHEMES, PacketLog(str(path), clock))
        rows += send(survey, clock, 50)
        survey.log.flush()
    [log] = read_logs([path])
    assert list(zip(log.chosen.tolist(), log.delivered.tolist(), strict=True)) == rows
    assert log.times_s[:50].tolist() == [1.5 * i for i in range(50)]
    assert set(log.snr_db[log.delivered == 1]) == {-3}
    assert not log.notes


def test_rows_of_one_report_follow_each_other(tmp_path):
    path, clock = tmp_path / "trial.csv", Clock()
    tuner = LoggedTuner(SCHEMES, PacketLog(str(path), clock))
    for _ in range(2):
        clock.now += 10_000
        for scheme, sent in (0, 2), (1, 3):
            tuner.observe(scheme, 1, sent)
    tuner.log.flush()
    assert read_logs([path])[0].times_s.tolist() == [0, 2, 10, 12]


def test_a_full_log_keeps_its_size_and_counts_the_rest(tmp_path):
    path, clock = tmp_path / "trial.csv", Clock()
    tuner = LoggedTuner(SCHEMES, PacketLog(str(path), clock, max_bytes=1000))
    send(tuner, clock, 100)
    assert 970 < path.stat().st_size <= 1000
    assert len(read_logs([path])[0]) + tuner.log.dropped == 100
    assert "full" in tuner.log.problem


def test_a_failing_or_fragile_disk_does_not_stop_the_link(tmp_path, monkeypatch):
    clock = Clock()
    failing = LoggedTuner(SCHEMES, PacketLog(str(tmp_path / "gone" / "trial.csv"), clock))
    monkeypatch.setattr(packet_log, "hazard", lambda path: "fragile")
    fragile = LoggedTuner(SCHEMES, PacketLog(str(tmp_path / "trial.csv"), clock))
    for tuner, problem in (failing, "cannot write"), (fragile, "fragile"):
        send(tuner, clock, 250)
        assert problem in tuner.log.problem
        assert 0 < tuner.log.dropped < 100
    assert not (tmp_path / "trial.csv").exists()
    with pytest.raises(FileNotFoundError):
        failing.log.flush()


def test_micropython_writes_the_same_log(tmp_path):
    script = f"""
from modemtune.packet_log import PacketLog
from modemtune.schemes import frame_table
from modemtune.survey import Survey
for boot in range(2):
    ticks = iter(range(0, 10**6, 1007))
    survey = Survey(frame_table({FRAMES}), PacketLog(path, lambda: next(ticks), safe=True), seed=3)
    for packet in range(40):
        survey.observe(survey.choose(), packet % 5 > 1, snr_db=packet % 3 or None)
    survey.log.flush()
"""
    exec(script, {"path": str(tmp_path / "here.csv")})
    runtimes.run("unix-viper", f"path = {str(tmp_path / 'there.csv')!r}" + script)
    assert (tmp_path / "there.csv").read_text() == (tmp_path / "here.csv").read_text()
