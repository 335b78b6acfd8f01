"""Opening a serial port, with each way that it can fail put in one line."""

import errno
import os
import re
from contextlib import suppress

import serial
from serial.tools.list_ports import comports

from modemtune_host.errors import ModemtuneError

DEFAULT_BAUD = 115_200
_WRITE_TIMEOUT_S = 3.0


class ConnectionLost(ModemtuneError):
    """The board reset, fell silent or was unplugged, after it had answered."""


def open_port(
    name: str, baud: int = DEFAULT_BAUD, dtr: bool | None = None, rts: bool | None = None
) -> serial.Serial:
    """Open a pyserial name or URL for this program alone. Reads give up after 0.1 s.

    `dtr` and `rts` are the lines' levels; None leaves pyserial's default, which asserts both.
    """
    # Opening asserts both lines, except on Windows. pyserial would then lower DTR first, and RTS
    # without DTR resets an ESP32.
    lower_dtr_last = dtr is False and os.name != "nt"
    try:
        port = serial.serial_for_url(name, baud, timeout=0.1, exclusive=True, do_not_open=True)
        if not name.startswith("rfc2217:"):  # which refuses any write time-out
            port.write_timeout = _WRITE_TIMEOUT_S
        if dtr is not None and not lower_dtr_last:
            port.dtr = dtr
        if rts is not None:
            port.rts = rts
        port.open()
    except (OSError, ValueError, LookupError, re.error) as error:  # the last two from bad URLs
        raise ModemtuneError(_explain(name, error)) from error
    if lower_dtr_last:
        with suppress(OSError):  # a pseudo-terminal has no such line
            port.dtr = False
    return port


def _explain(name: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code == errno.ENOENT:
        found = ", ".join(sorted(port.device for port in comports())) or "none"
        return f"there is no port {name} (serial ports found: {found})"
    if code in (errno.EBUSY, errno.EAGAIN):
        return f"{name} is busy: close the program that has it open"
    if code == errno.EACCES:
        return f"no permission to open {name}: join the group that owns it, often dialout"
    if code == errno.EISDIR or "Could not configure port" in str(error):
        return f"{name} is not a serial port"
    return f"cannot open {name}: {error}"
