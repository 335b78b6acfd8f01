"""The page behind `modemtune replay --report`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from modemtune.fixed import ONE
from modemtune_host import report
from modemtune_host.replay import tabulate
from modemtune_host.replay.evaluate import Replay
from modemtune_host.replay.summary import Json
from modemtune_host.replay.teach import taught_tuner
from modemtune_host.report.usage import shares_over_time

_PLOTTED = 6  # policies
_POLICIES_TEXT = (
    f"{report.LINK_TERMS} Best fixed is the best single scheme, picked in hindsight. Each vs column"
    " compares two policies on the same channels, with a 95% margin. Backed is the share of a"
    " policy's time on schemes that the log itself tried at about that time or SNR."
)
_LOGS_TEXT = (
    "The last column is a win or a loss for the default tuner only if its margin excludes 0."
)


def write_report(
    path: Path, replays: Sequence[Replay], summaries: Sequence[Json], combined: Json | None
) -> None:
    sections = []
    several = len(replays) > 1
    if several:
        sections.append(report.table("Log by log", *tabulate.logs(summaries, combined), _LOGS_TEXT))
    if several and combined:
        sections.append(report.table("All logs", *tabulate.policies(combined), _POLICIES_TEXT))
    for replay, summary in zip(replays, summaries, strict=True):
        prefix = f"{_title(replay)}: " * several
        sections += [replace(s, title=prefix + s.title) for s in _sections(replay, summary)]
    overall = combined if several else summaries[0]
    title = f"{len(replays)} logs" if several else _title(replays[0])
    summary_text = tabulate.headline(overall) if overall else ""
    report.write_page(path, f"Replay of {title}", sections, summary_text, _facts(overall))


def _title(replay: Replay) -> str:
    return ", ".join(filter(None, [Path(replay.log.file).name, replay.log.link]))


def _facts(summary: Json | None) -> dict[str, str]:
    if not summary:
        return {}
    scale, unit = tabulate.scale_of(summary), summary["unit"]
    facts = {"Packets": f"{summary['packets']:,}"}
    facts[f"As logged, {unit}"] = tabulate.amount(summary["logged"], scale)
    lines = {"Best fixed": summary["best_fixed"], "Default": summary["policies"].get("default")}
    for name, line in lines.items():
        if line:
            amount = tabulate.amount(line["goodput"]["mean"], scale)
            facts[f"{name}, {unit}"] = "too thin to tell" if line["thin"] else amount
    return facts


def _sections(replay: Replay, summary: Json) -> Iterator[report.Section]:
    log = replay.log
    if summary["best_fixed"]:
        yield report.table(
            "What each would have earned", *tabulate.policies(summary), _POLICIES_TEXT
        )
    if summary["notes"]:
        yield report.Section("Notes", items=summary["notes"])
    yield report.table("Schemes", *tabulate.schemes(summary))
    yield report.deliveries(log.times_s, log.chosen, log.delivered, log.blank.names, log.packets)
    if replay.policies:
        yield from _plots(replay, sorted(summary["policies"], key=lambda name: name != "default"))


def _plots(replay: Replay, names: Sequence[str]) -> Iterator[report.Section]:
    assert replay.best_fixed
    log, plan, modem = replay.log, replay.plan, replay.log.blank
    plotted = {name: replay.policies[name] for name in names[:_PLOTTED]}
    earned = {name: runs.earned.ravel() for name, runs in plotted.items()}
    spent = {name: runs.spent.ravel() for name, runs in plotted.items()}
    fixed, span = replay.best_fixed.earned.ravel(), log.clock.busy_s
    quantity = "Efficiency" if modem.schemes.objective.per_joule else "Goodput"
    curves = report.goodput(
        earned, fixed, modem.unit, "second", quantity, "best fixed", span, spent
    )
    restarts = f" Policies start afresh on each of {plan.sampled} stretches." * (plan.stretches > 1)
    yield replace(curves, text=f"{curves.text} The log's pauses are cut out.{restarts}")
    yield report.regret(earned, fixed, "second", "best fixed", span, spent)

    tuner = taught_tuner([log])
    tuner.choose()
    learned = np.array([tuner.estimate(scheme) for scheme in range(len(modem.schemes))]) / ONE
    tried = np.where(log.sent > 0, 1, np.nan)
    measured = log.arrived / np.maximum(log.sent, 1)
    yield report.viable_region(
        modem.schemes, learned * tried, measured * tried, modem.names, "logged", replay.best
    )
    mix = plotted[names[0]].mix.reshape(-1, len(modem.schemes))
    yield shares_over_time(mix, modem.names, "second", "Schemes", span, f"the {names[0]} policy")
    times = {name: 1e6 * replay.policies[name].seconds for name in earned}
    yield report.decision_time(times, "this computer, in CPython")
