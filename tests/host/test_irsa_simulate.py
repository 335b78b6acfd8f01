"""Seeds, threads, intervals and limits."""

import math
import signal
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

from modemtune_host import irsa
from modemtune_host.irsa.native import Simulator, Totals

LIVA = {2: 0.5, 3: 0.28, 8: 0.22}
NETWORK = {"slots": 200, "sources": 160, "packets": 1, "distribution": LIVA}
MODELS = [
    irsa.Model(**NETWORK),
    irsa.Model(300, 20, 12, LIVA, distinct_slots=True, fade=0.1, jam=0.05, activity=0.9),
    irsa.Model(100, 150, 1, {2: 6, 3: 3, 16: 1}, mud=2),
    irsa.Model(50, 70, 1, {2: 9, 20: 1}, capture=irsa.Capture(15, 3, 0.05)),
    irsa.Model(70_000, 66_000, 1, LIVA),
]


@pytest.mark.parametrize("model", MODELS)
def test_a_seed_gives_one_result_on_any_threads_and_path(model):
    frames = 2_000_000 // model.slots
    expected = irsa.run(model, frames, seed=7, threads=1)
    assert expected.frames == frames
    for threads, path in enumerate(irsa.PATHS, 2):
        assert irsa.run(model, frames, seed=7, threads=threads, path=path) == expected
    assert irsa.run(model, frames, seed=8) != expected


@pytest.mark.parametrize("options", [{}, {"activity": 0.7, "fade": 0.3}])
@pytest.mark.parametrize("packets", [1, 12])
def test_a_sample_holds_the_frames_that_simulate_sums(packets, options):
    arguments = 300, 240 // packets, packets, LIVA, 8_000, 3
    decoded = irsa.sample(*arguments, threads=3, **options)
    result = irsa.simulate(*arguments, **options)
    assert decoded.sum() == result.sent - result.lost
    assert decoded.mean() * 240 / packets / 300 == pytest.approx(result.throughput)
    assert np.log1p(decoded).mean() == pytest.approx(result.utility)
    # Every source fares alike, and no frame has a bearing on the next or is repeated.
    by_source, by_frame = decoded.mean(axis=0), decoded.sum(axis=1)
    assert np.ptp(by_source) < 8 * decoded.std() / len(decoded) ** 0.5
    centred = by_frame - by_frame.mean()
    echoes = np.correlate(centred, centred, "full")[len(centred) :] / (centred @ centred)
    assert np.abs(echoes).max() < 0.06


@pytest.mark.parametrize(
    ("model", "frames"),
    [
        (irsa.Model(50, 40, 1, LIVA), 300),
        (irsa.Model(50, 20, 3, {3: 1}, activity=0.5), 300),
        (irsa.Model(50, 10, 1, {3: 1}), 2_000),  # about five losses a run
        (irsa.Model(50, 60, 1, {2: 1}), 5),
    ],
)
def test_intervals_cover_the_truth(model, frames):
    truth = irsa.run(model, 2_000_000, seed=1000)
    runs = [irsa.run(model, frames, seed) for seed in range(300)]
    for value, interval in [
        ("loss_rate", "loss_interval"),
        ("throughput", "throughput_interval"),
        ("utility", "utility_interval"),
    ]:
        low, high = np.array([getattr(run, interval) for run in runs]).T
        assert np.mean((low <= getattr(truth, value)) & (getattr(truth, value) <= high)) > 0.91
        assert np.median(high - low) < 7 * np.std([getattr(run, value) for run in runs])


@pytest.mark.parametrize(
    ("model", "frames"),
    [
        (irsa.Model(200, 1, 122, {3: 1}), 10_000),
        (irsa.Model(200, 1, 140, {3: 1}), 100),
        (irsa.Model(200, 1, 130, {4: 1}, fade=0.1), 10_000),
    ],
)
def test_intervals_cover_the_truth_where_rare_frames_stall(model, frames):
    """Runs are drawn from the frames of one long run, whose loss rate is then the truth."""
    sent = model.packets
    decoded = irsa.sample(model.slots, 1, sent, model.distribution, 600_000, fade=model.fade)
    losses, times = np.unique(sent - decoded, return_counts=True)
    truth, covered = losses @ times / (times.sum() * sent), []
    for drawn in np.random.default_rng(1).multinomial(frames, times / times.sum(), 500):
        lost, squares = float(drawn @ losses), float(drawn @ losses**2)
        totals = Totals(frames, frames * sent, lost, 0, frames * sent**2, squares, sent * lost)
        low, high = irsa.Result(model, totals).loss_interval
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.95


def test_far_from_any_stall_an_interval_is_as_narrow_as_its_few_losses_allow():
    result = irsa.simulate(2000, 600, 1, LIVA, 4000)
    events = result.lost / 2  # nearly all are pairs
    assert result.precision < 2.8 / events**0.5


def test_no_loss_seen_still_bounds_the_loss():
    result = irsa.simulate(1000, 2, 1, {8: 1}, 1000)
    assert result.loss_interval == (0, pytest.approx(1 - 0.025 ** (1 / 1000)))
    assert (result.utility, result.precision) == (math.log(2), math.inf)


@pytest.mark.parametrize("options", [{"jam": 1}, {"fade": 1}, {"activity": 0}], ids=str)
@pytest.mark.parametrize("frames", [1, 50])
def test_a_dead_network_delivers_nothing(options, frames):
    result = irsa.simulate(20, 3, 2, LIVA, frames, **options)
    assert result.throughput == result.utility == 0
    assert result.throughput_interval[0] == result.utility_interval[0] == 0
    assert result.loss_interval[1] == 1


def test_a_run_stops_at_the_precision_asked_for():
    done = []
    result = irsa.simulate(**NETWORK, precision=0.02, threads=3, progress=done.append)
    assert 0.015 < result.precision <= 0.02
    assert sum(done) == result.frames
    assert result == irsa.simulate(**NETWORK, frames=result.frames, threads=1)
    assert irsa.simulate(**NETWORK, precision=0.001, frames=100).frames == 100


def test_a_longer_run_holds_no_more_memory():
    def peak(frames):
        tracemalloc.start()
        try:
            irsa.simulate(**NETWORK, frames=frames, threads=2, precision=0.1)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(100)  # imports
    assert peak(10**15) < 200_000


def test_python_runs_while_the_c_does():
    """Only a call that has released the GIL can be seen with its output half written."""
    simulator = Simulator(irsa.Model(200_000, 1, 1, {1: 1}))
    decoded, seen = np.zeros((10_000, 1), np.int32), set()
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(simulator.run, 0, range(len(decoded)), decoded)
        while not call.done():
            seen.add((decoded[0, 0], decoded[-1, 0]))
            time.sleep(0.001)
    assert (1, 0) in seen


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_an_endless_run(threads):
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from modemtune_host import irsa\n"
        f"irsa.simulate(**{NETWORK}, frames=10**15, threads={threads}, progress=print)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script], **pipes) as child:
        try:
            child.stdout.readline()
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=30)[1]
        finally:
            child.kill()


@pytest.mark.parametrize(
    "executor",
    [lambda: ThreadPoolExecutor(2), lambda: ProcessPoolExecutor(1, get_context("spawn"))],
    ids=["threads", "processes"],
)
def test_a_sweep_gives_the_same_on_any_executor(executor):
    here, there = [], []
    expected = irsa.sweep(MODELS[:4], 200, seed=5, progress=here.append)
    assert expected == [irsa.run(model, 200, seed=5) for model in MODELS[:4]]
    with executor() as pool:
        assert irsa.sweep(MODELS[:4], 200, 5, executor=pool, progress=there.append) == expected
    assert sum(here) == sum(there) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        *(({"slots": bad}, "slots must") for bad in (0, -1, 1_000_001, 2.5, "200", None, True)),
        *(({name: 0}, f"{name} must") for name in ("sources", "packets", "frames", "threads")),
        *(({name: 0}, f"{name} must") for name in ("mud", "iterations", "precision")),
        *(({name: 1.1}, f"{name} must") for name in ("fade", "jam", "activity", "cancellation")),
        ({"fade": math.nan}, "fade must"),
        ({"seed": -1}, "seed must"),
        ({"seed": 2**64}, "seed must"),
        ({"distribution": {}}, "positive sum"),
        ({"distribution": {2: 0}}, "positive sum"),
        ({"distribution": [0.5, 0.5]}, "distribution must map"),
        ({"distribution": {0: 1}}, "a degree in the distribution"),
        ({"distribution": {2.5: 1}}, "a degree in the distribution"),
        ({"distribution": {2: -1, 3: 2}}, "weight for degree 2"),
        ({"distribution": {2: math.inf}}, "weight for degree 2"),
        ({"distribution": {2: 10**400}}, "weight for degree 2"),
        ({"distribution": {201: 1}}, "degree 201 exceeds the 200 slots"),
        ({"packets": 26, "distinct_slots": True}, "distinct_slots needs up to 208 slots"),
        ({"sources": 10**7, "packets": 2}, "at most 10,000,000 packets"),
        ({"sources": 10**7, "distribution": {8: 1}}, "at most 50,000,000 replicas"),
        ({"capture": 3}, "capture must"),
        ({"capture": irsa.Capture(10, 3), "mud": 2}, "mud and capture"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_nonsense_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        irsa.simulate(**NETWORK | {"frames": 1} | change)


def test_numpy_numbers_and_unused_degrees_are_accepted():
    weights = {np.int8(2): np.float32(3), np.int64(3): 1, 500: 0}
    result = irsa.simulate(
        np.uint8(200), np.uint8(100), np.uint8(3), weights, np.int32(9), np.uint64(1)
    )
    assert result == irsa.simulate(200, 100, 3, {2: 0.75, 3: 0.25}, 9, 1)
