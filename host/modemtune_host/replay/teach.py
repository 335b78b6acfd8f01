"""A tuner that has seen a log, for a board to start from."""

from collections.abc import Sequence

import numpy as np

from modemtune.link import LinkTuner
from modemtune_host.replay.log import Log

_RECENT = 1000  # packets that are shown one by one, as if the tuner had sent them
_BATCH = 65_535  # the most that one report can cover


def taught_tuner(logs: Sequence[Log], seed: int = 1) -> LinkTuner:
    """Return a tuner that has observed the logs in turn. They must have the same schemes."""
    schemes = logs[0].modem.schemes
    for log in logs:
        if log.modem.schemes.digest() != schemes.digest():
            raise ValueError(
                f"{logs[0].name} and {log.name} have different rates: "
                "for one state, list the modem's schemes in a file given with --scenario"
            )
    tuner = LinkTuner(schemes, seed=seed, **logs[0].tuner_options)
    chosen = np.concatenate([log.chosen for log in logs])
    delivered = np.concatenate([log.delivered for log in logs])
    old = max(0, len(chosen) - _RECENT)
    for start in range(0, old, _BATCH):
        part = slice(start, min(start + _BATCH, old))
        sent = np.bincount(chosen[part])
        arrived = np.bincount(chosen[part], delivered[part])
        for scheme in np.flatnonzero(sent):
            tuner.observe(int(scheme), int(arrived[scheme]), int(sent[scheme]))
    for scheme, outcome in zip(chosen[old:].tolist(), delivered[old:].tolist(), strict=True):
        tuner.choose()  # a tuner's time passes, and its model is refitted, as it chooses
        tuner.observe(scheme, int(outcome))
    return tuner
