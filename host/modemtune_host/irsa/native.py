"""The only module that calls C. cffi releases the GIL for the length of each call."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modemtune_host.errors import ModemtuneError
from modemtune_host.irsa.degrees import after_erasures, mean_degree
from modemtune_host.irsa.model import Model
from modemtune_host.irsa.receiver import receiver_fields

try:
    from modemtune_host.irsa._native import ffi, lib
except ModuleNotFoundError:  # installed with no C compiler
    ffi = lib = None

PATHS = ("portable", "avx2", "avx512")[: lib.irsa_best_path() + 1] if lib else ()
"""The instruction sets that the decoder runs here, slowest first; none if it was not built."""

BATCH_WORK = 10_000  # slots and replicas in a batch: long loops, yet mostly in first-level cache
CERTAIN = 2**32


class Totals(NamedTuple):
    """Sums over frames: irsa_totals in irsa.h."""

    frames: float = 0.0
    sent: float = 0.0
    lost: float = 0.0
    shortfall: float = 0.0
    sent_squared: float = 0.0
    lost_squared: float = 0.0
    sent_by_lost: float = 0.0
    shortfall_squared: float = 0.0

    def plus(self, other: "Totals") -> "Totals":
        return Totals(*[mine + theirs for mine, theirs in zip(self, other, strict=True)])


def require_decoder() -> None:
    if not PATHS:
        raise ModemtuneError(
            "this needs the C decoder for IRSA, which was not built: "
            "install GCC or Clang (on Windows, MinGW-w64's GCC), then install modemtune again"
        )


def frame_work(model: Model) -> int:
    """Return a rough measure of one frame's time and memory."""
    replicas = model.sources * model.packets * mean_degree(model.distribution)
    return model.slots + model.sources + round(model.activity * replicas)


def batch_frames(model: Model) -> int:
    # Memory is set aside for every packet, however seldom the sources are active.
    most = 10 * BATCH_WORK // (model.sources * model.packets)
    return max(1, min(BATCH_WORK // frame_work(model), most))


def _classes(model: Model) -> tuple[list[int], list[int]]:
    """Return the degrees after fading that a 32-bit draw can select, and where each one ends."""
    degrees, bounds, cumulative = [], [0], 0.0
    for degree, share in after_erasures(model.distribution, model.fade).items():
        cumulative += share
        if (bound := min(round(cumulative * CERTAIN), CERTAIN)) > bounds[-1]:
            degrees.append(degree)
            bounds.append(bound)
    return degrees, bounds[1:-1]


def _allocated(outcome: Any) -> Any:
    if not outcome:
        raise MemoryError("there is not enough memory for a frame of this size")
    return outcome


class Simulator:
    """One thread's working memory for a model."""

    def __init__(self, model: Model, path: str | None = None) -> None:
        require_decoder()
        path = path or PATHS[-1]
        if path not in PATHS:
            raise ValueError(f"path must be one of {', '.join(PATHS)} here, not {path!r}")
        degrees, bounds = _classes(model)
        # C keeps pointers to these two arrays and to the struct.
        self._degrees, self._bounds = ffi.new("uint32_t[]", degrees), ffi.new("uint32_t[]", bounds)
        fields = {
            "slots": model.slots,
            "sources": model.sources,
            "packets": model.packets,
            "batch_frames": batch_frames(model),
            "classes": len(degrees),
            "degrees": self._degrees,
            "bounds": self._bounds,
            "idle": round((1 - model.activity) * CERTAIN),
            "jam": round(model.jam * CERTAIN),
            "distinct_slots": model.distinct_slots,
            "receiver": receiver_fields(
                model.iterations, model.cancellation, model.mud, model.capture
            ),
        }
        self._model = ffi.new("irsa_model *", fields)
        memory = _allocated(lib.irsa_new(self._model, PATHS.index(path)))
        self._memory = ffi.gc(memory, lib.irsa_free)

    def run(self, seed: int, frames: range, decoded: NDArray[np.int32] | None = None) -> Totals:
        """Simulate `frames`, which start a batch, and fill their rows of `decoded`."""
        totals = ffi.new("irsa_totals *")
        rows = ffi.NULL
        if decoded is not None:
            rows = ffi.from_buffer("int32_t[]", decoded[frames.start : frames.stop])
        _allocated(lib.irsa_run(self._memory, seed, frames.start, len(frames), totals, rows))
        return Totals(*[getattr(totals, name) for name in Totals._fields])

    def misplaced(self, degrees: NDArray[np.uint32], slots: NDArray[np.uint32]) -> int | None:
        """Return the first replica whose slot is out of range or is a twin's."""
        arrays = ffi.from_buffer("uint32_t[]", degrees), ffi.from_buffer("uint32_t[]", slots)
        replica: int = lib.irsa_misplaced(self._memory, *arrays)
        return None if replica < 0 else replica

    def decode(
        self,
        degrees: NDArray[np.uint32],
        slots: NDArray[np.uint32],
        powers: NDArray[np.float64] | None,
        jammed: NDArray[np.bool],
    ) -> NDArray[np.bool]:
        decoded = np.zeros(len(degrees), bool)
        arguments = (
            ffi.from_buffer("uint32_t[]", degrees),
            ffi.from_buffer("uint32_t[]", slots),
            ffi.NULL if powers is None else ffi.from_buffer("double[]", powers),
            ffi.from_buffer("uint8_t[]", jammed),
            ffi.from_buffer("uint8_t[]", decoded),
        )
        _allocated(lib.irsa_decode(self._memory, *arguments))
        return decoded
