"""The base station's tuner for irregular repetition slotted ALOHA: see docs/irsa-tuner.md."""

from modemtune.irsa.tuner import POLICIES, IrsaTuner

__all__ = ["POLICIES", "IrsaTuner"]
