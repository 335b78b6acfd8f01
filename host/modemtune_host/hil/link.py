"""The link tuner on a board, against a simulated or measured channel."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

import numpy as np

from modemtune.link import LinkTuner
from modemtune_host.board.client import Client
from modemtune_host.board.roles import Selection, needs_of
from modemtune_host.board.staging import Progress, no_progress
from modemtune_host.hil.checking import Checked, Cost, Ending, closing_steps
from modemtune_host.hil.rig import agent_for
from modemtune_host.reference.worth import assumption
from modemtune_host.sim.link.channels import Link
from modemtune_host.sim.loop import Trace


@dataclass(frozen=True)
class LinkJob:
    name: str
    link: Link
    steps: int
    seed: int = 1
    options: Mapping[str, Any] = field(default_factory=dict)  # for LinkTuner

    @property
    def firmware(self) -> Selection:
        return agent_for(needs_of(self.link.schemes, self.options))

    def run(self, client: Client, progress: Progress = no_progress) -> "LinkRun":
        options = {**self.options, "seed": self.seed}
        twin = LinkTuner(self.link.schemes, **options)
        tuner = Checked(client.link_tuner(self.link.schemes, **options), twin, "link tuner")
        trace = tuner.run(self.link.world(self.seed), self.steps, progress)
        return LinkRun(self, trace, tuner.finish(client), twin)


@dataclass(frozen=True)
class LinkRun:
    kind: ClassVar = "link"
    job: LinkJob
    trace: Trace
    cost: Cost
    twin: LinkTuner

    def summary(self) -> dict[str, Any]:
        """Return the figures, for JSON. Where nothing gets through, no scheme is the best."""
        link, trace = self.job.link, self.trace
        closing = trace.moments[closing_steps(len(trace.choices))]
        rewards = sum(map(link.rewards, closing), np.zeros(len(link.schemes))) / len(closing)

        def scheme(number: int) -> dict[str, Any] | None:
            found = {"scheme": number, "name": link.names[number], "goodput": rewards.item(number)}
            return found if rewards.any() else None

        return {
            "channel": self.job.name,
            "schemes": len(link.schemes),
            "decisions_checked": len(trace.choices),
            "unit": link.unit,
            "goodput": trace.reward,
            "optimum": trace.optimum,
            "assumption": assumption(link.schemes),
            "share": trace.share,
            "nothing_gets_through": trace.share is None,
            "ending": asdict(Ending.of(trace)),
            "found": scheme(Ending.of(trace).commonest),
            "best": scheme(int(rewards.argmax())),
            **self.cost.summary(),
        }
