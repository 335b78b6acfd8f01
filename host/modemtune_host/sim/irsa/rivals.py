"""Toni and Frossard's policies in floating point, as the default's rivals."""

import numpy as np

from modemtune_host.reference import irsa as reference
from modemtune_host.sim.irsa.network import Network, NetworkWorld

RULES = ("asymptotic", "ucb", "greedy", "bayes-ucb")


class FloatPolicy:
    """Algorithms 1 and 2 for a logarithmic utility, the prior counting as one observation."""

    def __init__(self, network: Network, rule: str, seed: int) -> None:
        self._rule, self._rng = rule, np.random.default_rng(seed)
        self._strategies = network.strategies(network.phases[0])
        packets = np.arange(1, network.slots // network.sources + 1)
        loads = packets * network.sources / network.slots
        shares = np.transpose([reference.success(d, loads) for d in network.distributions])
        self.mean, self.squares = (a.ravel() for a in reference.prior(packets[:, None], shares))
        self.count = np.ones(len(self._strategies))
        self._frames = 1

    def packets(self, arm: int) -> int:
        return self._strategies[arm].packets

    def sources(self, arm: int) -> int:
        return self._strategies[arm].sources

    def distribution(self, arm: int) -> int:
        return self._strategies[arm].distribution

    def index(self) -> reference.Floats:
        if self._rule == "ucb":
            return reference.ucb_index(self.mean, self.count, self._frames)
        if self._rule == "bayes-ucb":
            return reference.bayes_index(self.mean, self.squares, self.count)
        return self.mean

    def choose(self) -> int:
        index = self.index()
        best = np.flatnonzero(index >= index.max() - 1e-9)
        return int(best[0] if len(best) == 1 else self._rng.choice(best))

    def observe(self, arm: int, decoded: list[int]) -> None:
        if self._rule != "asymptotic":
            reward = np.log1p(decoded).sum() / len(decoded)
            surprise = reward - self.mean[arm]
            self._frames += 1
            self.count[arm] += 1
            self.mean[arm] += surprise / self.count[arm]
            self.squares[arm] += surprise * (reward - self.mean[arm])


def setup(network: Network, rule: str, seed: int) -> tuple[FloatPolicy, NetworkWorld]:
    policy = FloatPolicy(network, rule, seed)
    return policy, network.world(policy, seed)
