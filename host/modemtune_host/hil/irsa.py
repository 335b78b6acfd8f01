"""The IRSA tuner on a board, against the C simulator."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from modemtune.irsa import IrsaTuner
from modemtune_host.board.client import Client
from modemtune_host.board.roles import Selection, needs_of
from modemtune_host.board.staging import Progress, no_progress
from modemtune_host.hil.checking import Checked, Cost, Ending
from modemtune_host.hil.placement import Placement, check_placement
from modemtune_host.hil.rig import agent_for
from modemtune_host.sim.irsa.network import Network, Phase, Strategy
from modemtune_host.sim.loop import Trace


@dataclass(frozen=True)
class IrsaJob:
    name: str
    network: Network
    seed: int = 1

    @property
    def firmware(self) -> Selection:
        return agent_for(needs_of(None, self.network.tuner_options()))

    def run(self, client: Client, progress: Progress = no_progress) -> "IrsaRun":
        network = self.network
        options = {**network.tuner_options(), "seed": self.seed}
        twin = IrsaTuner(**options)
        tuner = Checked(client.irsa_tuner(**options), twin, "IRSA tuner")
        world = network.world(twin, self.seed)
        trace = tuner.run(world, network.frames, progress)
        placement = check_placement(
            client, tuner.remote, twin, Ending.of(trace).commonest, network, self.seed, progress
        )
        return IrsaRun(self, trace, tuner.finish(client), twin, world.phase, placement)


@dataclass(frozen=True)
class IrsaRun:
    kind: ClassVar = "irsa"
    job: IrsaJob
    trace: Trace
    cost: Cost
    twin: IrsaTuner
    last_phase: Phase
    placement: Placement

    def strategy(self, arm: int) -> Strategy:
        return Strategy(self.twin.sources(arm), self.twin.packets(arm), self.twin.distribution(arm))

    def summary(self) -> dict[str, Any]:
        """Return the figures, for JSON. Where nothing gets through, no strategy is the best."""
        network, trace, phase = self.job.network, self.trace, self.last_phase

        def describe(strategy: Strategy) -> dict[str, Any] | None:
            found = {"name": network.describe(strategy), **strategy._asdict()}
            utility = network.expected(phase, strategy)
            return {**found, "utility": utility} if trace.earned.any() else None

        return {
            "network": self.job.name,
            "slots": network.slots,
            "sources": network.sources,
            "strategies": self.twin.arms,
            "decisions_checked": len(trace.choices),
            "utility": float(trace.earned.mean()),
            "optimum": float(trace.possible.mean()),
            "share": trace.share,
            "nothing_gets_through": not (trace.earned.any() or trace.possible.any()),
            "ending": asdict(Ending.of(trace)),
            "found": describe(self.strategy(Ending.of(trace).commonest)),
            "best": describe(network.best[phase]),
            "placement": asdict(self.placement),
            **self.cost.summary(),
        }
