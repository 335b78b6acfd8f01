"""Compile textbook.c for this very processor, and call it."""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from modemtune_host.errors import ModemtuneError
from modemtune_host.irsa import Model


@cache
def library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        built, source = Path(folder, "textbook.so"), Path(__file__).with_suffix(".c")
        command = ["cc", "-O3", "-march=native", "-shared", "-fPIC", str(source), "-o", str(built)]
        try:
            subprocess.run(command, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise ModemtuneError(f"the baseline needs a C compiler named cc: {error}") from None
        return ctypes.CDLL(str(built))


def sample(model: Model, frames: int, seed: int) -> NDArray[np.uint8]:
    """Return the packets decoded, by frame and source. Of the options it knows fade and jam."""
    degrees = np.array(list(model.distribution), np.int32)
    shares = np.cumsum(list(model.distribution.values()))
    cdf = (shares / shares[-1] * (2**32 - 1)).astype(np.uint32)
    fade, jam = (ctypes.c_uint32(int(chance * 2**32)) for chance in (model.fade, model.jam))
    state = ctypes.c_uint64(int(np.random.default_rng(seed).integers(2**63)))
    decoded = np.zeros((frames, model.sources), np.uint8)
    sizes = model.slots, model.sources, model.packets, len(degrees)
    library().simulate(*sizes, degrees.ctypes, cdf.ctypes, fade, jam, frames, state, decoded.ctypes)
    return decoded
