"""The base station's tuner for irregular repetition slotted ALOHA: see docs/irsa-tuner.md."""

__all__ = ["POLICIES", "IrsaTuner"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from modemtune.irsa.tuner import POLICIES, IrsaTuner


def __getattr__(name: str) -> object:
    """Load the tuner only when it is asked for: a source needs none of it."""
    if name in __all__:
        from modemtune.irsa.tuner import POLICIES, IrsaTuner

        return POLICIES if name == "POLICIES" else IrsaTuner
    try:  # MicroPython's `from modemtune.irsa import source` looks no further than here
        return __import__("modemtune.irsa." + name, None, None, (name,))
    except ImportError:
        raise AttributeError(name)  # noqa: B904
