"""What each policy would have earned on a logged trial. docs/replay.md states the method."""

from modemtune_host.replay.evaluate import Replay, evaluate, evaluate_all
from modemtune_host.replay.log import Log, read_logs
from modemtune_host.replay.plan import Plan
from modemtune_host.replay.summary import combine, deciding, summarise
from modemtune_host.replay.teach import taught_tuner

__all__ = [
    "Log",
    "Plan",
    "Replay",
    "combine",
    "deciding",
    "evaluate",
    "evaluate_all",
    "read_logs",
    "summarise",
    "taught_tuner",
]
