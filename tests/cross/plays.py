"""Generated plays: a tuner's set-up, and calls to make on it. player.py has their meanings."""

from typing import NamedTuple

from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

from modemtune import irsa, link
from modemtune.schemes import Objective, frame_table, ofdm_grid, rate_table
from modemtune_host.sim.irsa import network
from modemtune_host.sim.link import families

LARGEST = 2**30 - 1
percents = st.integers(0, 100)
indices = st.integers(0, 4095)
seeds = st.integers(0, 2**64 - 1)


class Play(NamedTuple):
    kind: str
    setup: object
    calls: list


def call(name, *arguments):
    return st.tuples(st.just(name), *arguments)


def distinct(low, high, most):
    return st.lists(st.integers(low, high), min_size=1, max_size=most, unique=True)


def up_to(usual, most):
    """Ordinary values, any value, and the very largest."""
    return st.integers(0, usual) | st.integers(0, most) | st.just(most)


objectives = st.none() | st.builds(
    Objective, st.integers(1, 10**6), up_to(500, 10**6), up_to(5000, 10**6), st.booleans()
)
modes = st.tuples(st.integers(1, 16), st.integers(1, 1000), st.integers(1, 10**7))
grids = st.one_of(
    st.builds(ofdm_grid, distinct(32, 8192, 10), distinct(0, 1000, 6), st.integers(1000, 500_000)),
    st.builds(
        ofdm_grid,
        distinct(1, 2**20, 5),
        distinct(0, 2**20, 4),
        st.integers(1, 50_000_000),
        st.lists(modes, min_size=1, max_size=3),
        objectives,
    ),
)
rates = distinct(80, 20_000, 12) | distinct(1, 10**9, 12)
frame = st.tuples(up_to(8191, 10**9 - 1), up_to(9999, 3_599_999)).map(
    lambda f: (f[0] + 1, max(f[1], f[0] // 10**6) + 1)
)


@st.composite
def frame_tables(draw):
    frames = draw(st.lists(frame, min_size=1, max_size=12))

    def each(values):
        return draw(st.none() | st.lists(values, min_size=len(frames), max_size=len(frames)))

    objective = Objective(None, 0, draw(up_to(5000, 3_600_000)), draw(st.booleans()))
    needs = each(st.integers(-10, 30) | st.integers(-100, 100))
    return frame_table(frames, each(st.integers(1, 10**7)), objective, needs)


tables = grids | st.builds(rate_table, rates, objective=objectives) | frame_tables()
readings = st.none() | st.integers(-10, 30) | st.integers(-128, 127)
seas = st.tuples(st.integers(0, 50), st.integers(30, 100), percents, st.just(95) | percents)
batches = st.sampled_from([1, 1, 1, 8, 65535])
# A batch costs a tuner as much as 8 or 16 single packets, so a run of them has fewer steps.
link_run = batches.flatmap(
    lambda batch: call(
        "run",
        st.integers(10, 60 if batch == 1 else 14),
        seas,
        st.just(batch),
        st.integers(0, 8 if batch == 1 else 4),
        readings,
    )
)
link_calls = st.one_of(
    link_run,
    call("observe", indices, percents, up_to(8, 65535), up_to(20, LARGEST), readings),
    call("hint", readings, up_to(20_000, 10**9), up_to(200_000, 10**9)),
    call("elapse", up_to(60_000, LARGEST)),
    call("look", indices),
    call("pin", st.none() | indices),
    call("cap", st.none() | indices),
    call("mask", st.lists(indices, max_size=5)),
    call("reload"),
)


@st.composite
def link_plays(draw, policy):
    optional = {
        "delay_spread_us": up_to(20_000, 10**9),
        "coherence_us": up_to(200_000, 10**9),
        "min_delivery_milli": st.integers(0, 999),
    }
    options = draw(st.fixed_dictionaries({"seed": seeds}, optional=optional))
    calls = [draw(link_run), *draw(st.lists(link_calls, max_size=9)), draw(link_run), ("save",)]
    schemes = draw(grids if policy.endswith("+model") else tables)
    return Play("link", (schemes.numbers(), {"policy": policy, **options}), calls)


irsa_run = call("run", st.integers(10, 40), percents, st.just(100) | percents)
irsa_calls = st.one_of(
    irsa_run,
    call("observe", indices, percents),
    call("resize", st.integers(4, 40)),
    call("place", indices, up_to(100, 65535), up_to(9, 65535), st.booleans()),
    call("reload"),
)


@st.composite
def irsa_plays(draw, policy):
    slots = draw(st.integers(16, 400) | st.integers(16, 32767))
    sources = draw(st.integers(max(1, slots // 24), min(slots, 40 + slots // 24)))
    degrees = st.integers(1, 8) | st.integers(1, min(slots, 64))
    distribution = st.dictionaries(degrees, st.integers(1, 1000), min_size=1, max_size=4)
    optional = {
        "utility": st.sampled_from(["log", "linear", [0, 1000, 1200, 5000]]),
        "price_milli": st.integers(0, 100),
        "cancellation": st.booleans(),
        "hold": st.integers(1, 4),
        "prior": st.sampled_from(["evolution", "threshold"]),
        "beta_milli": up_to(2000, 10_000),
    }
    if sources <= 60 and draw(st.booleans()):
        optional["choose_sources"] = st.booleans()
    elif sources <= 60:
        optional["weights"] = st.lists(st.integers(1, 1000), min_size=sources, max_size=sources)
    required = {"seed": seeds, "distributions": st.lists(distribution, min_size=1, max_size=4)}
    setup = draw(st.fixed_dictionaries(required, optional=optional))
    if setup.get("prior") == "threshold":
        setup["cancellation"] = True
    calls = [draw(irsa_run), *draw(st.lists(irsa_calls, max_size=4)), draw(irsa_run), ("save",)]
    if sources > 100:  # such frames are slow to make up
        calls = [("run", 6, *each[2:]) if each[0] == "run" else each for each in calls]
    # Weights fix the number of sources, and a few in a long frame have thousands of strategies.
    if "weights" in setup or slots > 400:
        calls = [each for each in calls if each[0] != "resize"]
    return Play("irsa", {"policy": policy, "slots": slots, "sources": sources, **setup}, calls)


def full_size(kind, policy):
    """Plays at the sizes of the benchmarks and of the limits, which generated ones rarely reach."""
    if kind == "irsa":
        calls = [("run", 80, 75, 100), ("reload",), ("run", 80, 40, 90), ("save",)]
        return [Play(kind, {**network.PAPER_FIG3.tuner_options(), "policy": policy}, calls)]
    calm, rough, outage = (10, 60, 30, 95), (0, 25, 70, 80), (0, 0, 0, 0)
    steps = 100 if policy == "default" else 8
    runs = [("run", steps, sea, 1, 0) for sea in (calm, rough, outage, calm)]
    plays = [Play(kind, (families.wide_grid().numbers(), {"policy": policy}), [*runs, ("save",)])]
    if policy == "default":
        rates = rate_table(range(100, 6500, 100)).numbers()
        plays.append(Play(kind, (rates, {}), [*runs, ("reload",), *runs[:1], ("save",)]))
        heard = [(*run, snr_db) for run, snr_db in zip(runs, (20, 8, -5, 20), strict=True)]
        plays.append(Play(kind, (rates, {}), [*heard, ("elapse", 10**8), *heard[:1], ("save",)]))
    if policy in ("default", "bayes-ucb", "ucb+model"):
        largest = ofdm_grid(range(64, 8193, 64), range(0, 1024, 32), 500_000).numbers()
        plays.append(
            Play(kind, (largest, {"policy": policy}), [("run", steps // 4, calm, 65535, 0)])
        )
    return plays


def examples(strategy, count, seeded_by):
    found = []

    @seed(seeded_by)
    @settings(max_examples=count, database=None, phases=[Phase.generate])
    @given(strategy)
    def collect(example):
        found.append(example)

    collect()
    return found


def generate(kind, effort=1):
    """Return plays for every policy. They come in a batch, since starting a runtime is slow."""
    kinds = {"link": (link, link_plays, 30), "irsa": (irsa, irsa_plays, 8)}
    module, strategy, count = kinds[kind]
    plays = []
    for policy in module.POLICIES:
        plays += examples(strategy(policy), effort * (count if policy == "default" else 4), policy)
        plays += full_size(kind, policy)
    return plays
