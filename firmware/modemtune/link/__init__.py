"""Tune one link, packet by packet."""

from modemtune.link.tuner import POLICIES, LinkTuner

__all__ = ["POLICIES", "LinkTuner"]
