"""The HTML page of a session with a board."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from modemtune.fixed import ONE
from modemtune_host import report
from modemtune_host.hil import wording
from modemtune_host.hil.irsa import IrsaRun
from modemtune_host.hil.link import LinkRun
from modemtune_host.hil.rig import Board


def write_page(path: Path, board: Board, runs: list[LinkRun | IrsaRun]) -> None:
    sections, facts, times = [], {}, {}
    for run in runs:
        name = "Link tuner" if isinstance(run, LinkRun) else "IRSA tuner"
        title, rows = wording.describe(run)
        terms = report.LINK_TERMS if isinstance(run, LinkRun) else report.IRSA_TERMS
        sections.append(report.Section(title, terms, items=[f"{k}: {v}." for k, v in rows.items()]))
        plots = _link_plots(run) if isinstance(run, LinkRun) else _irsa_plots(run)
        sections += [replace(plot, title=f"{name}: {plot.title.lower()}") for plot in plots]
        if run.trace.share is not None:
            facts[f"{name}'s share of the optimum"] = f"{run.trace.share:.1%}"
        times[name] = run.cost.step_us
    sections.append(report.decision_time(times, board.name))
    summary = f"{wording.describe_board(board)}. {wording.verdict(runs)}"
    report.write_page(path, "The firmware in the loop", sections, summary, facts)


def _link_plots(run: LinkRun) -> list[report.Section]:
    link, trace, earned = run.job.link, run.trace, {"the board": run.trace.earned}
    learned = np.array([run.twin.estimate(scheme) for scheme in range(len(link.schemes))]) / ONE
    spent = {"the board": trace.spent}
    quantity = "Efficiency" if link.schemes.objective.per_joule else "Goodput"
    true = link.delivery(trace.moments[-1])
    return [
        report.goodput(earned, trace.possible, link.unit, quantity=quantity, spent=spent),
        report.regret(earned, trace.possible, spent=spent),
        report.viable_region(link.schemes, learned, true, link.names, when="at the end"),
        report.choices(trace.choices, link.names),
    ]


def _irsa_plots(run: IrsaRun) -> list[report.Section]:
    trace, earned = run.trace, {"the board": run.trace.earned}
    names = [run.job.network.describe(run.strategy(arm)) for arm in range(trace.choices.max() + 1)]
    return [
        report.goodput(earned, trace.possible, "", "frame", "Utility"),
        report.regret(earned, trace.possible, "frame", unit="utility"),
        report.choices(trace.choices, names, "frame", "Strategies"),
    ]
