"""What to run: both papers' set-ups, a scenario, or a measured table."""

from dataclasses import replace
from pathlib import Path

from modemtune_host import irsa
from modemtune_host.board.flash import Say
from modemtune_host.errors import ModemtuneError
from modemtune_host.hil.irsa import IrsaJob, IrsaRun
from modemtune_host.hil.link import LinkJob, LinkRun
from modemtune_host.sim.irsa.network import PAPER_FIG2, Network
from modemtune_host.sim.link import channels

Job = LinkJob | IrsaJob
Run = LinkRun | IrsaRun


def papers(steps: int | None, seed: int) -> list[Job]:
    link = channels.paper()
    return [
        LinkJob("Anjangi and Chitre's channel", link, steps or link.packets, seed),
        IrsaJob("Toni and Frossard's Fig. 2 network", _lasting(PAPER_FIG2, steps), seed),
    ]


def of_scenario(source: str, steps: int | None, seed: int) -> Job:
    from modemtune_host import scenario  # slow to import

    loaded = scenario.load(source)
    if isinstance(loaded, scenario.IrsaScenario):
        return IrsaJob(loaded.name, _lasting(loaded.network, steps), seed)
    link = loaded.link(seed)
    return LinkJob(loaded.name, link, steps or loaded.packets, seed, loaded.tuner_options)


def of_table(path: Path, range_m: float | None, steps: int | None, seed: int) -> LinkJob:
    from modemtune_host.scenario.measurements import steady_link  # slow to import

    link = steady_link(path, range_m)
    name = path.name if range_m is None else f"{path.name} at {range_m:g} m"
    return LinkJob(name, link, steps or link.packets, seed)


def runnable(jobs: list[Job], say: Say) -> list[Job]:
    """Leave out networks if the C decoder is missing, unless nothing else was asked for."""
    links: list[Job] = [job for job in jobs if isinstance(job, LinkJob)]
    try:
        if len(links) < len(jobs):
            irsa.require_decoder()
    except ModemtuneError as error:
        if not links:
            raise
        say(f"The IRSA tuner is left out: {error}")
        return links
    return jobs


def _lasting(network: Network, frames: int | None) -> Network:
    return replace(network, frames=frames) if frames else network
