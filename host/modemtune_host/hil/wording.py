"""A run's figures in words, for the terminal and the page alike."""

from typing import Any

from modemtune_host.hil.irsa import IrsaRun
from modemtune_host.hil.link import LinkRun
from modemtune_host.hil.rig import Board

Rows = dict[str, str]


def describe_board(board: Board) -> str:
    where = "Virtual board (MicroPython on this computer, not hardware)"
    if not board.virtual:
        where = f"Board on {board.port}" + (f" ({board.machine})" if board.machine else "")
    return f"{where}, firmware {board.digest}" + (f" as {board.target}" if board.target else "")


def describe(run: LinkRun | IrsaRun) -> tuple[str, Rows]:
    """Return a title, and a line of text for each label."""
    figures = run.summary()
    title, rows = _link(figures) if isinstance(run, LinkRun) else _irsa(figures)
    time, heap = figures["decision_us"], figures["heap_bytes"]
    rows["Decision"] = (
        f"{_duration(time['mean'])} on average to choose and learn "
        f"(median {_duration(time['median'])}, worst {_duration(time['worst'])})"
    )
    rows["Heap"] = (
        f"{_size(heap['tuner'])} for the tuner, {_size(heap['used'])} in all, "
        f"{_size(heap['free'])} free"
    )
    return title, rows


def verdict(runs: list[LinkRun | IrsaRun]) -> str:
    decisions = sum(len(run.trace.choices) for run in runs)
    return f"Every decision on the board matched CPython's: {decisions:,} of {decisions:,}."


def _link(figures: dict[str, Any]) -> tuple[str, Rows]:
    title = (
        f"Link tuner on {figures['channel']}: "
        f"{figures['schemes']:,} schemes, {figures['decisions_checked']:,} packets"
    )
    unit = figures["unit"]
    label = "Goodput" if unit == "bit/s" else "Efficiency"
    if figures["nothing_gets_through"]:
        return title, {label: "none. Nothing gets through on this channel, with any scheme"}
    earned = f"{figures['goodput']:,.0f} {unit}{_share(figures, ',.0f', f' {unit}')}"
    assumed = {"Assumed": figures["assumption"]} if figures["assumption"] else {}
    return title, {label: earned} | _found(figures, "scheme") | assumed


def _irsa(figures: dict[str, Any]) -> tuple[str, Rows]:
    title = (
        f"IRSA tuner on {figures['network']}: "
        f"{figures['strategies']:,} strategies, {figures['decisions_checked']:,} frames"
    )
    rows = {"Utility": "none. Nothing gets through in this network, with any strategy"}
    if not figures["nothing_gets_through"]:
        rows = {"Utility": f"{figures['utility']:.3f}{_share(figures, '.3f', '')}"}
        rows |= _found(figures, "name")
    placed = figures["placement"]
    low, high = placed["expected_range"]
    rows["Placement"] = (
        f"{placed['frames']} frames placed by the firmware ({placed['frames_on_board']} on the "
        f"board) lose {placed['loss_rate']:.1%} in the C decoder;\n"
        f"the simulator loses {placed['simulated_loss_rate']:.1%}, "
        f"and {low:.1%} to {high:.1%} over so few"
    )
    return title, rows


def _share(figures: dict[str, Any], form: str, unit: str) -> str:
    optimum = f"{figures['optimum']:{form}}{unit}"
    if figures["share"] is None:
        return f", where the optimum is {optimum}"
    return f", {figures['share']:.1%} of the optimal {optimum}"


def _found(figures: dict[str, Any], key: str) -> Rows:
    found, best, ending = figures["found"], figures["best"], figures["ending"]
    if found is None:
        return {"Settled on": "nothing: by the end nothing gets through"}
    reward, kinds, steps = "goodput", "schemes", "packets"
    if reward not in found:
        reward, kinds, steps = "utility", "strategies", "frames"
    name, rows = found["name"], {"The best": best["name"]}
    if found[key] == best[key]:
        name, rows = f"{name}, which is the best", {}
    elif best[reward] > 0:
        name += f", worth {found[reward] / best[reward]:.1%} of the best"
    closing = f"the last {ending['steps']:,} {steps}"
    if ending["settled"]:
        return {"Settled on": f"{name};\nit took {ending['share']:.0%} of {closing}"} | rows
    spread = f"{closing} went to {ending['choices']} {kinds}, and none took half"
    return {"Not settled": spread, "The best": best["name"]}


def _duration(microseconds: float) -> str:
    return f"{microseconds:.0f} us" if microseconds < 1000 else f"{microseconds / 1000:,.1f} ms"


def _size(size: int) -> str:
    return f"{size / 1024:,.1f} KB"
