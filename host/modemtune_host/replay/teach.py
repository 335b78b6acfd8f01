"""A tuner that has seen a log, for a board to start from."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modemtune.link import LinkTuner
from modemtune_host.replay.log import Log

# The tuner forgets, so the whole log would leave it knowing only the schemes that were tried last.
_MOST_OF_A_SCHEME = 50
_MOST = 1000
_REPORTED = ("chosen", "delivered", "packets", "snr_db")


def taught_tuner(logs: Sequence[Log], seed: int = 1) -> LinkTuner:
    """Return a tuner that has observed each scheme's latest rows, in the order of the logs."""
    schemes = logs[0].modem.listed.schemes
    for log in logs:
        if log.modem.listed.schemes.digest() != schemes.digest():
            raise ValueError(
                f"{logs[0].name} and {log.name} have different rates: "
                "for one state, list the modem's schemes in a file given with --scenario"
            )
    tuner = LinkTuner(schemes, seed=seed, **logs[0].modem.listed.tuner_options)
    rows = pd.concat(
        pd.DataFrame({name: getattr(log, name) for name in _REPORTED}) for log in logs
    ).reset_index(drop=True)
    newer = rows.groupby("chosen").cumcount(ascending=False)
    shown = newer[newer < _MOST_OF_A_SCHEME].nsmallest(_MOST).index.sort_values()
    for scheme, delivered, sent, snr_db in rows.loc[shown].itertuples(index=False):
        tuner.observe(scheme, delivered, sent, snr_db=None if np.isnan(snr_db) else round(snr_db))
    return tuner
