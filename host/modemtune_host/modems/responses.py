"""Recorded impulse responses, from a file in the uwa-channels format."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from modemtune_host.errors import ModemtuneError

Responses = NDArray[np.complex128]  # [time, delay]


def read_responses(path: Path, hydrophone: int) -> tuple[Responses, float, float]:
    """Return one hydrophone's responses, and their sampling rates in delay and in time."""
    try:
        from uwa_channels import load_channel
    except ImportError:
        raise ModemtuneError("impulse responses need: pip install 'modemtune[uwa]'") from None
    from scipy.io.matlab import MatReadError

    path.stat()
    try:
        channel = load_channel(str(path))
        delay_hz, time_hz = (float(channel["params"][n][0, 0]) for n in ("fs_delay", "fs_time"))
        real, imaginary = (np.asarray(channel["h_hat"][part]) for part in ("real", "imag"))
    except (LookupError, MatReadError, OSError, TypeError, ValueError) as error:
        wanted = "a uwa-channels file, with h_hat, params.fs_delay and params.fs_time"
        raise ValueError(f"{path} is not {wanted} ({error})") from None
    if real.ndim != 3 or len(real) < 2 or not (0 < delay_hz < np.inf and 0 < time_hz < np.inf):
        raise ValueError(f"{path} needs two or more responses, and sampling rates above zero")
    if hydrophone >= real.shape[1]:
        raise ValueError(f"{path} has hydrophones 0 to {real.shape[1] - 1}, not {hydrophone}")
    responses = real[:, hydrophone] + 1j * imaginary[:, hydrophone]
    if not 0 < np.mean(np.abs(responses) ** 2) < np.inf:
        raise ValueError(f"{path}: hydrophone {hydrophone} is silent or holds NaN or infinity")
    return responses, delay_hz, time_hz
