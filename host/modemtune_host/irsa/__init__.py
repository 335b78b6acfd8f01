"""Irregular repetition slotted ALOHA: a simulator in C, and the analysis that goes with it.

scipy is imported only where it is used, because it takes longer to load than most runs take.
"""

from modemtune_host.irsa.estimate import estimated_loss
from modemtune_host.irsa.evolution import asymptotic_loss, threshold
from modemtune_host.irsa.finite import error_floor, waterfall
from modemtune_host.irsa.frame import decode
from modemtune_host.irsa.model import Model
from modemtune_host.irsa.native import PATHS, require_decoder
from modemtune_host.irsa.optimum import search
from modemtune_host.irsa.receiver import Capture
from modemtune_host.irsa.results import Result
from modemtune_host.irsa.simulation import run, sample, simulate
from modemtune_host.irsa.sweeps import dask_executor, sweep

__all__ = [
    "PATHS",
    "Capture",
    "Model",
    "Result",
    "asymptotic_loss",
    "dask_executor",
    "decode",
    "error_floor",
    "estimated_loss",
    "require_decoder",
    "run",
    "sample",
    "search",
    "simulate",
    "sweep",
    "threshold",
    "waterfall",
]
