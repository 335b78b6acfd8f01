"""A summary as rows of text, for the terminal and the page alike."""

from collections.abc import Sequence
from math import floor, log10

from modemtune_host.replay.summary import Json, baselines, deciding, verdict

Rows = tuple[list[str], list[list[str]]]  # the header, and the rows under it
_SCHEMES_SHOWN = 20
_THIN = "too thin to tell"


def amount(value: float, scale: float) -> str:
    """Round to the fourth figure of `scale`, as 16.24M, 5120 or 78.50."""
    divisor, prefix = (1e6, "M") if scale >= 1e6 else (1e3, "k") if scale >= 1e4 else (1, "")
    decimals = max(0, 3 - floor(log10(scale / divisor))) if scale > 0 else 0
    return f"{value / divisor:.{decimals}f}{prefix}"


def scale_of(summary: Json) -> float:
    best = summary["best_fixed"]
    return float(best["goodput"]["mean"] if best else summary["logged"])


def _range(interval: Json, scale: float) -> str:
    return f"{amount(interval['low'], scale)} to {amount(interval['high'], scale)}"


def lead(line: Json, key: str, other: Json) -> str:
    """Return a paired difference as a share of the other contestant's estimate."""
    base = other["goodput"]["mean"]
    return f"{line[key]['mean'] / base:+.1%} ± {line[key]['margin'] / base:.1%}" if base else ""


def policies(summary: Json, narrow: bool = False, only: Sequence[str] = ()) -> Rows:
    """Tabulate one log, or the combination of several. A `narrow` table suits 80 columns."""
    fixed, scale = summary["best_fixed"], scale_of(summary)
    others = {"over_best_fixed": fixed} if narrow else baselines(summary)
    header = ["Policy", summary["unit"], "95% interval"]
    header += [key.replace("over_", "vs ").replace("_", " ") for key in others]
    header += ["Logs ahead/behind default", "Backed", ""]
    rows = []
    name = "best fixed" if "name" in fixed else "each log's best fixed"
    lines = {label: summary["policies"][label] for label in only} or summary["policies"]
    for label, line in {name: fixed, **lines}.items():
        row = [label, amount(line["goodput"]["mean"], scale), _range(line["goodput"], scale)]
        row += [
            lead(line, key, other) if key in line and other is not line else ""
            for key, other in others.items()
        ]
        record = label != "default" and line.get("record", {}).get("over_default")
        row.append(f"{record['ahead']}/{record['behind']}" if record else "")
        rows.append([*row, f"{line['backed']:.0%}", "too thin" * line["thin"]])
    rows.append(["as logged", amount(summary["logged"], scale), *[""] * (len(header) - 2)])
    return _without_blank_columns(header, rows)


def _without_blank_columns(header: list[str], rows: list[list[str]]) -> Rows:
    kept = [i for i in range(len(header)) if any(row[i] for row in rows)]
    return [header[i] for i in kept], [[row[i] for i in kept] for row in rows]


def schemes(summary: Json) -> Rows:
    """Tabulate every scheme of a short table, or the most rewarding of a long one."""
    listed, scale = summary["schemes"], scale_of(summary)
    if len(listed) > _SCHEMES_SHOWN:
        tried = [scheme for scheme in listed if scheme["sent"]]
        tried.sort(key=lambda s: -s["goodput"]["mean"] if s["goodput"] else 0)
        listed = tried[:_SCHEMES_SHOWN]
    rows = []
    for scheme in listed:
        sent, goodput = scheme["sent"], scheme["goodput"]
        row = [scheme["name"], f"{sent:,}", f"{scheme['delivered'] / sent:.1%}" if sent else ""]
        if goodput and not scheme["thin"]:
            rows.append([*row, amount(goodput["mean"], scale), _range(goodput, scale)])
        else:
            rows.append([*row, "", _THIN * scheme["thin"] if sent else "never tried"])
    shown = f" ({len(listed)} of {len(summary['schemes']):,})" * (listed is not summary["schemes"])
    return [
        f"Scheme{shown}",
        "Sent",
        "Delivered",
        f"{summary['unit']} if fixed",
        "95% interval",
    ], rows


def logs(summaries: Sequence[Json], combined: Json | None) -> Rows:
    """Tabulate the default tuner against each log's best other policy and best fixed scheme."""
    header = ["Log", "Packets", "As logged", "Default", "vs best fixed", "Best other policy"]
    header += ["Default vs that", ""]
    rows = [_log_row(summary["log"], summary) for summary in summaries]
    return header, rows + ([_log_row("combined", combined)] if combined else [])


def _log_row(label: str, summary: Json) -> list[str]:
    scale, ours = scale_of(summary), summary["policies"].get("default")
    row = [label, f"{summary['packets']:,}", amount(summary["logged"], scale)]
    if not ours:
        return [*row, "", "", "", "", _THIN]
    row += [
        amount(ours["goodput"]["mean"], scale),
        lead(ours, "over_best_fixed", summary["best_fixed"]),
    ]
    name = next((name for name in deciding(summary) if name != "default"), None)
    if name is None:
        return [*row, "", "", _THIN * ours["thin"]]
    theirs = summary["policies"][name]
    gap = theirs["over_default"]
    result = {"ahead": "loss", "behind": "win", "unclear": "unclear"}[
        verdict(summary, name, "over_default")
    ]
    ours_over = lead({"gap": gap | {"mean": -gap["mean"]}}, "gap", theirs)
    return [*row, name, ours_over, "too thin" if ours["thin"] or theirs["thin"] else result]


def headline(summary: Json) -> str:
    """Return the result in a sentence, or nothing where there is none."""
    ours, fixed = summary["policies"].get("default"), summary["best_fixed"]
    if not ours:
        return f"The best fixed scheme is {fixed['name']}." if fixed and "name" in fixed else ""
    scale, unit = scale_of(summary), summary["unit"]
    which = f" ({fixed['name']})" if "name" in fixed else ""
    doubt = "The log is too thin to rely on this. " * ours["thin"]
    return (
        f"{doubt}The default tuner would have earned {_range(ours['goodput'], scale)} {unit}, "
        f"the best fixed scheme{which} {_range(fixed['goodput'], scale)}; "
        f"the trial itself earned {amount(summary['logged'], scale)}."
    )
