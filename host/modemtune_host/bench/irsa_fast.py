"""IRSA's closed loop on MicroPython's unix port, over frames that were simulated beforehand."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from modemtune_host.bench import fast
from modemtune_host.bench.fast import Changes
from modemtune_host.bench.irsa_player import WINDOW
from modemtune_host.sim.irsa import families as irsa_families
from modemtune_host.sim.irsa.network import Network, Phase
from modemtune_host.sim.link.physics import Floats

RECOVERY = 500  # frames after a change that are not held against the tuner
_LOOKS = (32, 1.0), (256, 0.17), (2048, 0.05)  # frames, for strategies within this of the best


class Played(NamedTuple):
    """One run, with an entry for each variant."""

    regret: Floats  # the utility lost
    lost: Floats  # the same, as a share of the best strategy's
    stuck: Floats  # that share over the last quarter or, with phases, the worst once RECOVERY is up
    work: Floats  # runs of the model, for each frame


def _simulated(network: Network, phase: Phase) -> tuple[list[NDArray[np.uint8]], Floats]:
    """Return each strategy's frames and their mean reward. Better strategies get more frames."""
    strategies = network.strategies(phase)
    noisy = int(np.clip(8 / (strategies[-1].sources * phase.activity**2 + 1e-9), 1, 16))
    frames, rewards = [np.empty(0, np.uint8)] * len(strategies), np.zeros(len(strategies))
    for count, within in _LOOKS:
        near = rewards >= rewards.max() - within * noisy**0.3 * abs(rewards.max())
        for arm in np.flatnonzero(near).tolist():
            decoded = network.sample(phase, strategies[arm], count * noisy, arm)
            frames[arm] = decoded.astype(np.uint8)
            rewards[arm] = network.rewards(strategies[arm], decoded).mean()
    return frames, rewards


def store(network: Network, path: Path) -> None:
    """Write a network as `irsa_player.play` reads it, with a byte for each source and frame."""
    body, bests = bytearray(), []
    phases: list[list[list[float]]] = []
    for phase in network.phases:
        if network.strategies(phase)[-1].packets > 255 or network.frames % WINDOW:
            raise ValueError(f"a stored network has up to 255 packets, in windows of {WINDOW}")
        frames, rewards = _simulated(network, phase)
        phases.append([])
        bests.append(rewards.max())
        for decoded, reward in zip(frames, rewards, strict=True):
            phases[-1].append([len(body), *decoded.shape, rewards.max() - reward])
            body += decoded.tobytes()
    options = network.tuner_options()
    options["distributions"] = [list(shares.items()) for shares in options["distributions"]]
    facts = {"options": options, "frames": network.frames, "phases": phases, "best": bests}
    fast.write(path, facts, bytes(body))


def play(jobs: Sequence[tuple[Path, int]], variants: Sequence[Changes]) -> list[Played]:
    """Play the default policy over stored networks, each with its seed."""
    played = fast.call("irsa_player", "play", jobs, variants, heapsize="2M")
    return [_scored(*line) for line in played]


def play_drawn(family: str, seeds: range, variants: Sequence[Changes]) -> list[Played]:
    """As `play`, over a family's network for each seed."""
    with tempfile.TemporaryDirectory() as folder:
        jobs = [(Path(folder, str(seed)), seed) for seed in seeds]
        for path, seed in jobs:
            store(irsa_families.drawn(family, seed), path)
        return play(jobs, variants)


def _scored(bests: list[float], results: list[tuple[list[float], int]]) -> Played:
    losses, runs = zip(*results, strict=True)
    regrets = np.reshape(losses, (len(runs), len(bests), -1))  # by variant, phase and window
    shares = regrets / WINDOW / np.maximum(np.abs(bests), 1e-3)[:, None]
    windows = shares.shape[2]
    settled = windows * 3 // 4 if len(bests) == 1 else min(RECOVERY // WINDOW, windows - 1)
    stuck = shares[..., settled:].mean(axis=2).max(axis=1)
    work = np.array(runs) / (len(bests) * windows * WINDOW)
    return Played(regrets.sum(axis=(1, 2)), shares.mean(axis=(1, 2)), stuck, work)
