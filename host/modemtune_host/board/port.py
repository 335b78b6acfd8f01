"""Opening a serial port, with each way that it can fail put in one line."""

import errno

import serial
from serial.tools.list_ports import comports

from modemtune_host.errors import ModemtuneError

DEFAULT_BAUD = 115_200
_WRITE_TIMEOUT_S = 3.0


def open_port(
    name: str, baud: int = DEFAULT_BAUD, dtr: bool | None = None, rts: bool | None = None
) -> serial.Serial:
    """Open a pyserial name or URL for this program alone. Reads give up after 0.1 s.

    `dtr` and `rts` are set before the port opens, since a change resets some boards; None leaves
    pyserial's default, which asserts both.
    """
    try:
        port = serial.serial_for_url(name, baud, timeout=0.1, exclusive=True, do_not_open=True)
        if not name.startswith("rfc2217:"):  # which refuses any write time-out
            port.write_timeout = _WRITE_TIMEOUT_S
        if dtr is not None:
            port.dtr = dtr
        if rts is not None:
            port.rts = rts
        port.open()
    except (OSError, ValueError) as error:
        raise ModemtuneError(_explain(name, error)) from error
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
