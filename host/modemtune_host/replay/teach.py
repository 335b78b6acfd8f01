"""A tuner that has seen a log, for a board to start from."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modemtune.link import LinkTuner
from modemtune_host.replay.log import Log

# The tuner forgets, so the whole log would leave it knowing only the schemes that were tried last.
_MOST_OF_A_SCHEME = 50
_MOST = 1000


def taught_tuner(logs: Sequence[Log], seed: int = 1) -> LinkTuner:
    """Return a tuner that has observed each scheme's latest packets, in the order of the logs."""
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
    newer = pd.Series(chosen).groupby(chosen).cumcount(ascending=False).to_numpy()
    shown = np.argsort(newer, kind="stable")[:_MOST]
    for row in np.sort(shown[newer[shown] < _MOST_OF_A_SCHEME]):
        tuner.observe(int(chosen[row]), int(delivered[row]))
    return tuner
