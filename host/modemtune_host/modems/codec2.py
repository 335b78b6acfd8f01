"""FreeDV's OFDM data modes, from libcodec2: real waveforms, and a decoder that is not ours."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modemtune_host.board.runtimes import from_conda_forge

Signal = NDArray[np.complex128]

SAMPLE_HZ = 8000
MODES = {"DATAC13": 19, "DATAC4": 18, "DATAC0": 14, "DATAC3": 12, "DATAC1": 10}
_LENGTH_BYTES = _CRC_BYTES = 2
_BIT_ERRORS = 8  # a flag of the receiver's status: it found a frame, and could not correct it
_LEVEL = 3000  # the RMS at the receiver's 16-bit input, as its gain control would set it


@dataclass(frozen=True)
class Decoded:
    data: bytes | None  # None if the frame was found and failed
    snr_db: float


@cache
def _library() -> Any:
    library = ctypes.CDLL(str(from_conda_forge("libcodec2", "1.2.0") / "lib" / "libcodec2.so"))
    library.freedv_open.restype = ctypes.c_void_p
    library.freedv_gen_crc16.restype = ctypes.c_ushort
    return library


@contextmanager
def _opened(mode: int) -> Iterator[ctypes.c_void_p]:
    """Each packet gets a new modem: a used receiver can stay deaf after a bad one."""
    modem = ctypes.c_void_p(_library().freedv_open(list(MODES.values())[mode]))
    try:
        yield modem
    finally:
        _library().freedv_close(modem)


@cache
def most_bytes(mode: int) -> int:
    with _opened(mode) as modem:
        frame_bytes: int = _library().freedv_get_bits_per_modem_frame(modem) // 8
    return frame_bytes - _LENGTH_BYTES - _CRC_BYTES


@cache
def airtime_ms(mode: int) -> int:
    """A frame lasts as long however little it holds."""
    return -(-1000 * len(modulate(mode, b"")) // SAMPLE_HZ)


def modulate(mode: int, data: bytes) -> Signal:
    """Return a preamble, a frame and a postamble, as an analytic signal of power 1."""
    library = _library()
    frame = _scramble(len(data).to_bytes(_LENGTH_BYTES) + data.ljust(most_bytes(mode), b"\0"))
    frame += library.freedv_gen_crc16(frame, len(frame)).to_bytes(_CRC_BYTES)
    with _opened(mode) as modem:
        samples = library.freedv_get_n_tx_modem_samples(modem)
        before, body, after = np.zeros((3, samples), np.complex64)
        before = before[: library.freedv_rawdatapreamblecomptx(modem, before.ctypes)]
        library.freedv_rawdatacomptx(modem, body.ctypes, frame)
        after = after[: library.freedv_rawdatapostamblecomptx(modem, after.ctypes)]
    signal = np.concatenate([before, body, after]).astype(complex)
    return np.asarray(signal / np.sqrt(np.mean(abs(signal) ** 2)))


def demodulate(mode: int, sound: NDArray[np.float64]) -> Decoded | None:
    """Return what the decoder makes of real samples, or None if it finds no frame."""
    library = _library()
    samples = (sound * _LEVEL / sound.std()).clip(-32767, 32767).astype(np.int16)
    frame = ctypes.create_string_buffer(most_bytes(mode) + _LENGTH_BYTES + _CRC_BYTES)
    found, snr_db, start = None, ctypes.c_float(), 0
    with _opened(mode) as modem:
        library.freedv_set_frames_per_burst(modem, 1)
        while start + (count := library.freedv_nin(modem)) <= len(samples):
            is_whole = library.freedv_rawdatarx(modem, frame, samples[start:].ctypes)
            start += count
            if is_whole or library.freedv_get_rx_status(modem) & _BIT_ERRORS:
                library.freedv_get_modem_stats(modem, None, ctypes.byref(snr_db))
                if is_whole:
                    plain = _scramble(frame.raw[:-_CRC_BYTES])
                    length = int.from_bytes(plain[:_LENGTH_BYTES])
                    return Decoded(plain[_LENGTH_BYTES:][:length], snr_db.value)
                found = Decoded(None, snr_db.value)
    return found


def _scramble(data: bytes) -> bytes:
    """Its own inverse. A run of zeros would make peaks that the transmitter clips."""
    noise = np.random.default_rng(0).integers(256, size=len(data), dtype=np.uint8)
    return (np.frombuffer(data, np.uint8) ^ noise).tobytes()
