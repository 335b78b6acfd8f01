"""A replay's results as plain data, with what the log cannot tell put into words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from modemtune_host.replay.evaluate import Replay
from modemtune_host.replay.log import Log
from modemtune_host.replay.score import FEWEST_TRIES, SNR_PROVEN, Runs
from modemtune_host.sim.compare import Estimate

Json = dict[str, Any]

_WIDEST = 0.25  # the doubt, as a share of an estimate, beyond which the log is too thin
_USEFUL = 0.1  # and the doubt that a trial should aim for
_LEAST_BACKED = 0.75
_ENDS = "low", "high"


def summarise(replay: Replay, brief: bool = False) -> Json:
    """Return what `--json` prints for one log. docs/replay.md lists the keys.

    If `brief`, its notes speak only of the `deciding` policies.
    """
    log, plan = replay.log, replay.plan
    modem = log.blank
    summary: Json = {
        "log": log.name,
        "link": log.link or None,
        "packets": int(log.sent.sum()),
        "duration_s": float(log.times_s[-1]),
        "unit": modem.unit,
        "logged": log.goodput,
        "spent": log.spent,
        "assumption": log.modem.assumption,
        "snr": _snr(replay),
        "runs": plan.runs,
        "packets_per_run": plan.packets,
        "best_fixed": None,
        "policies": {},
        "packets_needed": None,
    }
    if replay.best is not None and replay.best_fixed:
        name = {"scheme": replay.best, "name": modem.names[replay.best]}
        summary["best_fixed"] = name | _line(replay, replay.best_fixed)
        summary["policies"] = _ranked(
            {
                name: _line(replay, runs) | _contrasts(replay, runs, replay.best_fixed)
                for name, runs in replay.policies.items()
            }
        )
        subject = replay.policies.get("default", replay.best_fixed)
        summary["packets_needed"] = _packets_needed(replay, subject)
    summary["schemes"] = [_scheme(replay, scheme) for scheme in range(len(modem.schemes))]
    shown = deciding(summary) if brief else list(summary["policies"])
    summary["notes"] = [*_cautions(replay, summary, shown), *_departures(replay)]
    return summary


def deciding(summary: Json) -> list[str]:
    """Return the policies that a user decides from: the default, and the best of the others."""
    lines = summary["policies"]
    others = sorted((name for name in lines if name != "default"), key=lambda n: lines[n]["thin"])
    return [name for name in lines if name in ("default", *others[:1])]


def _snr(replay: Replay) -> Json | None:
    if replay.snr_trust is None:
        return None
    return {"trust": replay.snr_trust, "narrowing": float(1 - 1 / replay.doubt_without_snr)}


def _ranked(lines: dict[str, Json]) -> dict[str, Json]:
    return dict(sorted(lines.items(), key=lambda item: -item[1]["goodput"]["mean"]))


def _interval(estimate: Estimate, lowest: float = -np.inf, highest: float = np.inf) -> Json:
    mean, margin = estimate.mean, estimate.margin or 0.0
    low, high = max(mean - margin, lowest), min(mean + margin, highest)
    return {"mean": mean, "margin": margin, "low": low, "high": high}


def _line(replay: Replay, runs: Runs) -> Json:
    most = float(replay.log.blank.worth[runs.mix.any(axis=(0, 1))].max())
    goodput = _interval(runs.score.estimate(replay.plan), 0, most)
    thin = bool(runs.score.doubt > _WIDEST * goodput["mean"] or runs.backed < _LEAST_BACKED)
    return {"goodput": goodput, "backed": runs.backed, "thin": thin or _is_flawed(replay.log)}


def _is_flawed(log: Log) -> bool:
    """Return whether it lacks something that more packets would not supply."""
    return bool(log.gaps) or log.modem.is_guessed


def _contrasts(replay: Replay, runs: Runs, fixed: Runs) -> Json:
    others = {"over_best_fixed": fixed, "over_default": replay.policies.get("default")}
    return {
        key: _interval((runs.score - other.score).estimate(replay.plan))
        for key, other in others.items()
        if other
    }


def _scheme(replay: Replay, scheme: int) -> Json:
    log, score = replay.log, replay.fixed.get(scheme)
    worth = float(log.blank.worth[scheme])
    return {
        "scheme": scheme,
        "name": log.blank.names[scheme],
        "rate_bps": log.modem.listed.rates[scheme],
        "sent": int(log.sent[scheme]),
        "delivered": int(log.arrived[scheme]),
        "goodput": _interval(score.estimate(replay.plan), 0, worth) if score else None,
        "thin": bool(log.sent[scheme] < FEWEST_TRIES),
    }


def _cautions(replay: Replay, summary: Json, shown: Sequence[str]) -> Iterator[str]:
    """Yield where the log is too thin."""
    log, schemes, best = replay.log, summary["schemes"], summary["best_fixed"]
    if replay.obstacle:
        yield replay.obstacle
    if log.gaps:
        yield f"Lost packets seem to be missing, which flatters the frail schemes: {log.gaps}."
    if log.modem.is_guessed:
        yield (
            "The stamps are too coarse to show how long each scheme's packets last, so every "
            "figure rests on a guess. Give finer stamps, or the packets' sizes in a --scenario."
        )
    if never := [s["name"] for s in schemes if not s["sent"]]:
        yield f"Never tried, so not estimated and closed to every policy: {_some(never)}."
    if not best:
        return
    if rare := [s["name"] for s in schemes if s["sent"] and s["thin"]]:
        yield f"Too thin to tell, with fewer than {FEWEST_TRIES} packets each: {_some(rare)}."
    close = [
        log.blank.names[scheme]
        for scheme, score in replay.fixed.items()
        if np.mean(score.by_draw > replay.fixed[best["scheme"]].by_draw) > 0.05
    ]
    if close:
        yield f"The log does not settle the best fixed scheme; it could also be {_some(close)}."
    lines = {"best fixed": best, **{name: summary["policies"][name] for name in shown}}
    if loose := [name for name, line in lines.items() if line["backed"] < _LEAST_BACKED]:
        yield (
            f"Too thin to tell for {_some(loose)}: over {1 - _LEAST_BACKED:.0%} of the choices "
            "are schemes that the log tried seldom, or only at other times. "
            "Mixing the schemes throughout a trial would mend that."
        )
    if _is_flawed(log):
        return
    if summary["packets_needed"] > 1.5 * summary["packets"]:
        yield (
            f"For figures within {_USEFUL:.0%}, a trial like this one needs about "
            f"{summary['packets_needed']:,} packets."
        )
    if wide := [name for name, line in lines.items() if line["thin"] and name not in loose]:
        yield f"Too thin to tell for {_some(wide)}: the log leaves over {_WIDEST:.0%} in doubt."


def _packets_needed(replay: Replay, runs: Runs) -> int:
    """Return the packets, to two figures, at which a log like this leaves `_USEFUL` in doubt."""
    doubt = runs.score.widening * runs.score.doubt / max(runs.score.by_draw.mean(), 1e-9)
    return int(float(f"{replay.log.sent.sum() * (doubt / _USEFUL) ** 2:.2g}"))


def _departures(replay: Replay) -> Iterator[str]:
    """Yield where the replay is not simply the whole file, as it stands, for every policy."""
    log, plan = replay.log, replay.plan
    yield from log.notes
    if longer := log.modem.measured:
        yield f"By the log's rates, packets last longer than the scenario says: {longer}."
    if log.modem.is_guessed:
        yield f"The guess is that {log.modem.assumption}."
    elif log.modem.assumption:
        yield (
            f"By the log's clock, {log.modem.assumption}. "
            "For other sizes or overheads, give a --scenario."
        )
    elif log.clock.busy_s > 1.25 * (log.times_s[-1] + log.packet_s.max() * log.packets[-1]):
        yield (
            f"The scenario's packets would take {log.clock.busy_s:,.0f} s, and the log lasts "
            f"{log.times_s[-1]:,.0f} s: check their sizes, and the unit of time."
        )
    if not replay.fixed:
        return
    if snr := _snr(replay):
        if snr["trust"] < 0.5:
            yield "The SNR does not help to explain the losses, so the fit gives it little weight."
        elif snr["trust"] > SNR_PROVEN and snr["narrowing"] >= 0.01:
            yield f"The SNR column took {snr['narrowing']:.0%} off the doubt about the channel."
    if plan.stretches > 1:
        yield (
            f"Policies start afresh on each of {plan.sampled:,} of the log's {plan.stretches:,} "
            f"stretches of about {plan.packets:,} packets. --runs and --packets replay more."
        )
    if missed := [s for s in np.flatnonzero(log.sent).tolist() if s not in replay.fixed]:
        names = [log.blank.names[scheme] for scheme in missed]
        yield f"Not tried near those stretches, so left out: {_some(names)}."
    if log.blank.schemes.bandwidth_hz and len(replay.fixed) < len(log.blank.schemes):
        yield "G-ORS walks the whole grid, so it cannot be replayed on a part of it."


def _some(names: Sequence[str]) -> str:
    separator = "; " if any("," in name for name in names) else ", "
    rest = f" and {len(names) - 5:,} more" if len(names) > 6 else ""
    return separator.join(names[:5] if rest else names) + rest


def combine(summaries: Sequence[Json]) -> Json | None:
    """Return the means over the logs that have estimates, by what each spent, as if independent."""
    usable = [summary for summary in summaries if summary["best_fixed"]]
    if not usable:
        return None
    packets = sum(summary["packets"] for summary in usable)
    weights = np.array([summary["spent"] for summary in usable])
    weights /= weights.sum()

    def line(lines: Sequence[Json]) -> Json:
        merged: Json = {"backed": float(weights @ [part["backed"] for part in lines])}
        for key in "goodput", "over_best_fixed", "over_default":
            if key in lines[0]:
                mean = weights @ [part[key]["mean"] for part in lines]
                margin = np.linalg.norm(weights * [part[key]["margin"] for part in lines])
                # Each log's own interval stops at what its schemes can carry.
                ends = (float(weights @ [part[key][end] for part in lines]) for end in _ENDS)
                merged[key] = _interval(Estimate(float(mean), float(margin)), *ends)
        earned = weights * [part["goodput"]["mean"] for part in lines]
        doubtful = earned @ [part["thin"] for part in lines]
        return merged | {"thin": bool(doubtful > _WIDEST * earned.sum())}

    policies = {}
    for name in usable[0]["policies"]:
        if all(name in summary["policies"] for summary in usable):
            lines = [summary["policies"][name] for summary in usable]
            policies[name] = line(lines) | {"record": _record(usable, name)}
    return {
        "logs": len(usable),
        "packets": packets,
        "unit": usable[0]["unit"],
        "logged": float(weights @ [summary["logged"] for summary in usable]),
        "best_fixed": line([summary["best_fixed"] for summary in usable]),
        "policies": _ranked(policies),
    }


def _record(summaries: Sequence[Json], name: str) -> Json:
    """Count the logs on which a policy is clearly ahead of, or behind, each other contestant."""
    return {
        key: {"ahead": 0, "behind": 0, "unclear": 0}
        | Counter(verdict(summary, name, key) for summary in summaries)
        for key in baselines(summaries[0])
    }


def baselines(summary: Json) -> dict[str, Json]:
    """Return the lines that policies are compared with, by the key of the difference."""
    lines = {
        "over_best_fixed": summary["best_fixed"],
        "over_default": summary["policies"].get("default"),
    }
    return {key: line for key, line in lines.items() if line}


def verdict(summary: Json, name: str, key: str) -> str:
    line = summary["policies"][name]
    if (
        line["thin"]
        or baselines(summary)[key]["thin"]
        or line[key]["low"] <= 0 <= line[key]["high"]
    ):
        return "unclear"
    return "ahead" if line[key]["low"] > 0 else "behind"
