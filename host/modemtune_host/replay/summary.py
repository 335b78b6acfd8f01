"""A replay's results as plain data, with what the log cannot tell put into words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from modemtune_host.replay.evaluate import FEWEST_PACKETS, FEWEST_TRIES, Replay, Runs
from modemtune_host.sim.compare import Estimate

Json = dict[str, Any]

_WIDEST = 0.25  # the doubt, as a share of an estimate, beyond which the log is too thin
_LEAST_BACKED = 0.75


def summarise(replay: Replay) -> Json:
    """Return what `--json` prints for one log. docs/replay.md lists the keys."""
    log, plan = replay.log, replay.plan
    modem = log.modem
    summary: Json = {
        "log": log.name,
        "packets": len(log),
        "duration_s": float(log.times_s[-1]),
        "unit": modem.unit,
        "logged": float(log.arrived @ modem.worth / len(log)),
        "runs": plan.runs,
        "packets_per_run": plan.packets,
        "best_fixed": None,
        "policies": {},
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
    summary["schemes"] = [_scheme(replay, scheme) for scheme in range(len(modem.schemes))]
    summary["notes"] = [*_cautions(replay, summary), *_departures(replay)]
    return summary


def _ranked(lines: dict[str, Json]) -> dict[str, Json]:
    return dict(sorted(lines.items(), key=lambda item: -item[1]["goodput"]["mean"]))


def _interval(estimate: Estimate, lowest: float = -np.inf, highest: float = np.inf) -> Json:
    mean, margin = estimate.mean, estimate.margin or 0.0
    low, high = max(mean - margin, lowest), min(mean + margin, highest)
    return {"mean": mean, "margin": margin, "low": low, "high": high}


def _line(replay: Replay, runs: Runs) -> Json:
    goodput = _interval(runs.score.estimate(replay.plan), 0, float(replay.log.modem.worth.max()))
    thin = runs.score.doubt > _WIDEST * goodput["mean"] or runs.backed < _LEAST_BACKED
    return {"goodput": goodput, "backed": runs.backed, "thin": thin}


def _contrasts(replay: Replay, runs: Runs, fixed: Runs) -> Json:
    others = {"over_best_fixed": fixed, "over_default": replay.policies.get("default")}
    return {
        key: _interval((runs.score - other.score).estimate(replay.plan))
        for key, other in others.items()
        if other
    }


def _scheme(replay: Replay, scheme: int) -> Json:
    log, score = replay.log, replay.fixed.get(scheme)
    worth = float(log.modem.worth[scheme])
    return {
        "scheme": scheme,
        "name": log.modem.names[scheme],
        "rate_bps": log.modem.schemes.rate(scheme),
        "sent": int(log.sent[scheme]),
        "delivered": int(log.arrived[scheme]),
        "goodput": _interval(score.estimate(replay.plan), 0, worth) if score else None,
        "thin": bool(log.sent[scheme] < FEWEST_TRIES),
    }


def _cautions(replay: Replay, summary: Json) -> Iterator[str]:
    """Yield where the log is too thin."""
    log, schemes, best = replay.log, summary["schemes"], summary["best_fixed"]
    if not log.delivered.any():
        yield "Nothing was delivered, so there is nothing to compare."
    elif np.count_nonzero(log.sent) < 2:
        yield "Only one scheme was tried, so the log cannot tell what choosing would have gained."
    elif len(log) < FEWEST_PACKETS:
        yield f"Too thin to tell: a replay needs at least {FEWEST_PACKETS} packets."
    elif not best:
        yield "Too thin to tell: the sampled stretches hold just one scheme, or no delivery."
    if never := [s["name"] for s in schemes if not s["sent"]]:
        yield f"Never tried, so not estimated and closed to every policy: {_some(never)}."
    if not best:
        return
    if rare := [s["name"] for s in schemes if s["sent"] and s["thin"]]:
        yield f"Too thin to tell, with fewer than {FEWEST_TRIES} packets each: {_some(rare)}."
    close = [
        log.modem.names[scheme]
        for scheme, score in replay.fixed.items()
        if np.mean(score.by_draw > replay.fixed[best["scheme"]].by_draw) > 0.05
    ]
    if close:
        yield f"The log does not settle the best fixed scheme; it could also be {_some(close)}."
    lines = {"best fixed": best, **summary["policies"]}
    if loose := [name for name, line in lines.items() if line["backed"] < _LEAST_BACKED]:
        yield (
            f"Too thin to tell for {_some(loose)}: over {1 - _LEAST_BACKED:.0%} of the choices "
            "are schemes that the log tried seldom, or only at other times. "
            "Mixing the schemes throughout a trial would mend that."
        )
    if wide := [name for name, line in lines.items() if line["thin"] and name not in loose]:
        yield f"Too thin to tell for {_some(wide)}: the log leaves over {_WIDEST:.0%} in doubt."


def _departures(replay: Replay) -> Iterator[str]:
    """Yield where the replay is not simply the whole file, as it stands, for every policy."""
    log, plan = replay.log, replay.plan
    if log.unsorted_line:
        yield f"Line {log.unsorted_line} goes back in time, so the rows were sorted by time_s."
    if not replay.fixed:
        return
    if plan.stretches > 1:
        yield (
            f"Policies start afresh on each of {plan.sampled:,} of the log's {plan.stretches:,} "
            f"stretches of {plan.packets:,} packets. --runs and --packets replay more."
        )
    if missed := [s for s in np.flatnonzero(log.sent).tolist() if s not in replay.fixed]:
        names = [log.modem.names[scheme] for scheme in missed]
        yield f"Not tried near those stretches, so left out: {_some(names)}."
    if log.modem.schemes.bandwidth_hz and len(replay.fixed) < len(log.modem.schemes):
        yield "G-ORS walks the whole grid, so it cannot be replayed on a part of it."


def _some(names: Sequence[str]) -> str:
    separator = "; " if any("," in name for name in names) else ", "
    rest = f" and {len(names) - 5:,} more" if len(names) > 6 else ""
    return separator.join(names[:5] if rest else names) + rest


def combine(summaries: Sequence[Json]) -> Json | None:
    """Return the means over all packets of the logs that have estimates, taken as independent."""
    usable = [summary for summary in summaries if summary["best_fixed"]]
    if not usable:
        return None
    packets = sum(summary["packets"] for summary in usable)
    weights = np.array([summary["packets"] for summary in usable]) / packets

    def line(lines: Sequence[Json]) -> Json:
        merged: Json = {"backed": float(weights @ [part["backed"] for part in lines])}
        for key in "goodput", "over_best_fixed", "over_default":
            if key in lines[0]:
                mean = weights @ [part[key]["mean"] for part in lines]
                margin = np.linalg.norm(weights * [part[key]["margin"] for part in lines])
                lowest = 0 if key == "goodput" else -np.inf
                merged[key] = _interval(Estimate(float(mean), float(margin)), lowest)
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
