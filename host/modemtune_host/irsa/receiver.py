"""What the base station can take out of a slot."""

from dataclasses import dataclass

from modemtune_host.irsa.checks import flag, number, whole

MAX_MUD = 1000
NO_CAP = 2**32 - 1


@dataclass(frozen=True)
class Capture:
    """Decode any replica whose SINR reaches `threshold_db`.

    Powers are independent and exponential (Rayleigh fading) with a mean of `snr_db` over the
    noise, or all equal to it. Cancelling a replica leaves the share `residual` of its power.
    """

    snr_db: float
    threshold_db: float
    residual: float = 0.0
    rayleigh: bool = True

    def __post_init__(self) -> None:
        number("snr_db", self.snr_db, -100, 300)
        number("threshold_db", self.threshold_db, -100, 100)
        number("residual", self.residual, 0, 1)
        flag("rayleigh", self.rayleigh)


def check_mud(mud: int) -> int:
    return whole("mud", mud, 1, MAX_MUD)


def iteration_cap(iterations: int | None, cancellation: bool) -> int:
    """Without cancellation nothing changes after the first iteration."""
    cap = NO_CAP if iterations is None else whole("iterations", iterations, 1, NO_CAP)
    return cap if flag("cancellation", cancellation) else 1


def receiver_fields(
    iterations: int | None, cancellation: bool, mud: int, capture: Capture | None
) -> dict[str, float]:
    """Check a receiver's settings, and return them as the fields of irsa_receiver."""
    fields = {"iterations": iteration_cap(iterations, cancellation), "mud": check_mud(mud)}
    if capture is None:
        return {**fields}
    if not isinstance(capture, Capture):
        raise ValueError(f"capture must be a Capture or None, not {capture!r}")
    if mud > 1:
        raise ValueError("mud and capture are two rules for one decision: give only one")
    return {
        **fields,
        "capture": True,
        "rayleigh": bool(capture.rayleigh),
        "noise": 10 ** (-capture.snr_db / 10),
        "sinr_threshold": 10 ** (capture.threshold_db / 10),
        "residual": capture.residual,
    }
