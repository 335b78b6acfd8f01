"""A replayed channel as a scenario file, for `simulate` and `hil`."""

import json
import textwrap

import numpy as np
import tomli_w

from modemtune_host.replay.evaluate import Replay

_COMMENT = "# One channel that could have produced a trial's log, from `modemtune replay`.\n"


def scenario_text(replay: Replay) -> str:
    """Return the modem, its traffic, and the typical one of the channels that were drawn."""
    assert replay.typical
    (link, levels), log = replay.typical, replay.log
    settings = log.modem.timed.modem_settings() | {"name": log.name}
    if log.clock.idle_s >= 0.001:
        settings["traffic"] = {"pause_s": round(log.clock.idle_s, 3)}
    rows = {"delivery": np.round(link.phases, 4)}
    if link.snr_db:
        rows["snr_db"] = np.round(link.snr_db, 1)
        error_db, of_lost = min(link.report_error_db, 30), link.reported_losses
        settings["reports"] = {"error_db": round(error_db, 2), "of_lost_packets": round(of_lost, 2)}
    seconds = max(1, round(len(levels) * replay.plan.tick_s))
    settings["channel"] = {"model": "history", "seconds": seconds}
    # These end the last table. tomli_w would give each number a line of its own.
    lists = {key: "\n".join(f"    {row}," for row in value.tolist()) for key, value in rows.items()}
    lists["states"] = textwrap.indent(textwrap.fill(json.dumps(levels.tolist())[1:-1], 96), "    ")
    ending = "".join(f"{key} = [\n{text}\n]\n" for key, text in lists.items())
    untried = "# A scheme that the trial never tried is given no delivery here.\n"
    return _COMMENT + untried * (not log.sent.all()) + tomli_w.dumps(settings) + ending
