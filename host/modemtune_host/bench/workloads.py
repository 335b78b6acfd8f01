"""Tuners and their worlds as scripts, so that a closed loop runs wholly inside MicroPython.

A world is a table made by the simulators. A workload's script defines `new_tuner()` and
`feedback(step, choice)`, which allocates nothing and returns the second argument of `observe`.
"""

from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from modemtune_host.sim.irsa.network import Network
from modemtune_host.sim.link.channels import Link

_FRAMES = 16  # simulated for each strategy, and drawn from at random
_PRELUDE = """
from binascii import a2b_base64
from modemtune.fixed import Random
chance = Random(1)
"""
_LINK = """
from modemtune.link import LinkTuner
from modemtune.schemes import from_numbers
def new_tuner():
    return LinkTuner(from_numbers({numbers}), seed=1)
"""
_CHANNEL = """
delivery = {table}
def feedback(step, scheme):
    return int(chance.below(255) < delivery[step // {length} % {phases} * {schemes} + scheme])
"""
_IRSA = """
from modemtune.irsa import IrsaTuner
def new_tuner():
    return IrsaTuner(seed=1, **{options})
"""
_NETWORK = """
decoded = {table}
frame = bytearray({sources})
def feedback(step, arm):
    row = (step // {length} % {phases} * {arms} + arm) * {frames} + chance.below({frames})
    for source in range({sources}):
        frame[source] = decoded[row * {sources} + source]
    return frame
"""
_PLAIN = """
def new_tuner():
    return PlainUcb({rates})
"""
_AS_SHARE = """
counts = feedback
def feedback(step, arm):
    return sum(counts(step, arm)) / {packets}[arm]
"""


@dataclass(frozen=True)
class Workload:
    tuner: str  # defines new_tuner
    world: str  # defines feedback
    plain_ucb: str  # after the other two, puts plain UCB in the tuner's place
    steps: int  # that the world lasts before it repeats


def of_link(link: Link) -> Workload:
    schemes = link.schemes
    world = _CHANNEL.format(
        table=_table(np.round(255 * np.array(link.phases))),
        length=link.packets_per_phase,
        phases=len(link.phases),
        schemes=len(schemes),
    )
    plain = _plain([schemes.rate(scheme) for scheme in range(len(schemes))])
    return Workload(_LINK.format(numbers=schemes.numbers()), _PRELUDE + world, plain, link.packets)


def of_network(network: Network) -> Workload:
    strategies = network.strategies(network.phases[0])
    decoded = [
        [network.sample(phase, each, _FRAMES, seed) for seed, each in enumerate(strategies)]
        for phase in network.phases
    ]
    world = _NETWORK.format(
        table=_table(decoded),
        sources=network.sources,
        length=network.frames // len(network.phases),
        phases=len(network.phases),
        arms=len(strategies),
        frames=_FRAMES,
    )
    packets = tuple(each.packets * each.sources for each in strategies)
    plain = _plain(list(packets)) + _AS_SHARE.format(packets=packets)
    tuner = _IRSA.format(options=network.tuner_options())
    return Workload(tuner, _PRELUDE + world, plain, network.frames)


def _table(values: ArrayLike) -> str:
    return f"a2b_base64({b64encode(np.asarray(values).astype(np.uint8).tobytes())!r})"


def _plain(rates: list[int]) -> str:
    return Path(__file__).with_name("plain_ucb.py").read_text() + _PLAIN.format(rates=rates)
