"""A user's own IRSA policy. docs/research.md gives the interface."""

from collections.abc import Mapping
from typing import NamedTuple

from modemtune_host.names.plugins import OwnPolicy
from modemtune_host.sim.irsa.network import Network, NetworkWorld, Phase


class Offer(NamedTuple):
    """A strategy, as a policy sees it."""

    slots: int
    sources: int
    packets: int  # from each source in a frame
    degrees: Mapping[int, float]  # the weight of each number of replicas


class _Own(OwnPolicy):
    def __init__(self, name: str, network: Network, seed: int) -> None:
        counts = [phase.sources or network.sources for phase in network.phases]
        self.strategies = network.strategies(Phase(sources=min(network.sources, *counts)))
        offers = [
            Offer(
                network.slots,
                sources if network.choose_sources else network.sources,
                packets,
                network.distributions[distribution],
            )
            for sources, packets, distribution in self.strategies
        ]
        super().__init__(name, "strategies", offers, seed, ("choice", "decoded"))
        self.observe = self.policy.observe

    def packets(self, arm: int) -> int:
        return self.strategies[arm].packets

    def sources(self, arm: int) -> int:
        return self.strategies[arm].sources

    def distribution(self, arm: int) -> int:
        return self.strategies[arm].distribution


def setup(network: Network, name: str, seed: int) -> tuple[_Own, NetworkWorld]:
    policy = _Own(name, network, seed)
    return policy, network.world(policy, seed)
