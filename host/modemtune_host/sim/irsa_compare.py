"""The firmware's IRSA policies, side by side on one network."""

from collections.abc import Callable, Sequence
from functools import partial

from modemtune.irsa import IrsaTuner
from modemtune_host.sim import compare as comparing
from modemtune_host.sim.network import Network, NetworkWorld


def setup(network: Network, policy: str, seed: int) -> tuple[IrsaTuner, NetworkWorld]:
    tuner = IrsaTuner(**network.tuner_options(), policy=policy, seed=seed)
    return tuner, network.world(tuner, seed)


def compare(
    network: Network,
    policies: Sequence[str],
    runs: int,
    seed: int = 0,
    advance: Callable[[], object] | None = None,
) -> comparing.Comparison:
    """Run each policy `runs` times, and call `advance` after each run."""
    for policy in policies:  # refuse a bad one before the work starts
        setup(network, policy, seed)
    network.best  # noqa: B018  (surveyed once here, not in every worker)
    setups = {policy: partial(setup, network, policy) for policy in policies}
    return comparing.compare(setups, network.frames, range(seed, seed + runs), advance)
