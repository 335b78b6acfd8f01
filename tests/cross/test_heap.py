"""The tuners fit a small board's heap, and stay there."""

from dataclasses import replace

import pytest

from modemtune_host.bench import cost, footprint
from modemtune_host.board import runtimes
from modemtune_host.errors import ModemtuneError

KB = 1024


@pytest.fixture(scope="module")
def loads():
    return {"link": cost.links(seeds=0)[0], "irsa": cost.networks()[0]}


@pytest.mark.parametrize(("kind", "most"), [("link", 12 * KB), ("irsa", 8 * KB)])
def test_a_tuners_data_fits(loads, kind, most):
    assert 0 < footprint.heap(loads[kind].tuner)["data"] <= most


def test_the_agent_and_both_tuners_fit_with_their_code(loads):
    heap = footprint.heap(footprint.AGENT, loads["link"].tuner, loads["irsa"].tuner)
    assert heap["code"] + heap["data"] <= 64 * KB


@pytest.mark.parametrize("runtime", ["unix-viper", "unix-bytecode"])
def test_they_run_and_save_in_128_kilobytes_of_64_bit_heap(loads, runtime):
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
    assert runtimes.run(runtime, "kept = []", *making, running, heapsize="128K") == "99\n"


@pytest.mark.parametrize("kind", ["link", "irsa"])
def test_the_heap_does_not_grow(loads, kind):
    assert footprint.growth(loads[kind], steps=300) <= 0


def test_the_measures_see_data_and_allocation(loads):
    heap = footprint.heap("def new_tuner(): return bytearray(8000)")
    assert 8000 <= heap["data"] < 8100
    assert heap["code"] < 500
    plain = replace(loads["link"], tuner=loads["link"].plain_ucb)
    with pytest.raises(ModemtuneError, match="MemoryError"):
        footprint.growth(plain, steps=1)
