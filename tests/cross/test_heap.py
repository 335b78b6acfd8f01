"""The tuners fit a small board's heap, and stay there."""

from dataclasses import replace

import pytest

from modemtune_host.bench import cost, footprint
from modemtune_host.board import runtimes
from modemtune_host.errors import ModemtuneError

KB = 1024


@pytest.fixture(scope="module")
def loads():
    return {"link": cost.links(seeds=0)[0], "table": cost.tables()[0], "irsa": cost.networks()[0]}


@pytest.mark.parametrize(("kind", "data_kb"), [("link", 19), ("table", 7), ("irsa", 8)])
def test_a_tuners_data_fits(loads, kind, data_kb):
    assert 0 < footprint.heap(loads[kind].tuner)["data"] <= data_kb * KB


@pytest.mark.parametrize(("kind", "documented_kb"), [("link", 62), ("table", 46)])
def test_a_link_tuner_and_its_code_take_no_more_than_documented(loads, kind, documented_kb):
    assert sum(footprint.heap(loads[kind].tuner).values()) <= documented_kb * KB


@pytest.mark.parametrize("runtime", ["unix-viper", "unix-bytecode"])
def test_they_run_and_save_in_256_kilobytes_of_64_bit_heap(loads, runtime):
    scripts = [footprint.AGENT, loads["link"].tuner, loads["irsa"].tuner]
    running = """
agent, link, irsa = kept
for step in range(100):
    link.observe(link.choose(), step % 3 > 0)
    arm = irsa.choose()
    irsa.observe(arm, [irsa.packets(arm) // 2] * irsa.sources(arm))
for tuner in link, irsa:
    tuner.restore(tuner.save())
print(step)"""
    making = [f"{script}\nkept.append(new_tuner())" for script in scripts]
    assert runtimes.run(runtime, "kept = []", *making, running, heapsize="256K") == "99\n"


@pytest.mark.parametrize("kind", ["link", "table", "irsa"])
def test_the_heap_does_not_grow(loads, kind):
    assert footprint.growth(loads[kind], steps=300) <= 0


def test_the_measures_see_data_and_allocation(loads):
    heap = footprint.heap("def new_tuner(): return bytearray(8000)")
    assert 8000 <= heap["data"] < 8100
    assert heap["code"] < 500
    plain = replace(loads["link"], tuner=loads["link"].plain_ucb)
    with pytest.raises(ModemtuneError, match="MemoryError"):
        footprint.growth(plain, steps=1)
