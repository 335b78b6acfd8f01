"""Finding a board again after a reset, which can give a USB board another device name."""

import os
import time

from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

_POLL_S = 0.1


def usb_identity(name: str) -> str | None:
    """Return what tells the board on this port from any other, or None if it is not on USB."""
    devices = (name, os.path.realpath(name))
    return next((_identity(port) for port in comports() if port.device in devices), None)


def wait_for_port(name: str, identity: str | None, timeout_s: float) -> str | None:
    """Return the port of the board with that identity, or else `name`, once it is there."""
    deadline = time.monotonic() + timeout_s
    while time.monotonic() < deadline:
        time.sleep(_POLL_S)  # first, since an unplugged device lingers for a moment
        if identity:
            found = [port.device for port in comports() if _identity(port) == identity]
            if found:
                return name if os.path.realpath(name) in found else found[0]
        elif "://" in name or os.path.exists(name) or name in (p.device for p in comports()):
            return name
    return None


def _identity(port: ListPortInfo) -> str | None:
    # The socket counts too: cheap bridges share one serial number, or have none.
    if port.vid is None or not (port.serial_number or port.location):
        return None
    return f"{port.vid}:{port.pid} {port.serial_number} {port.location}"
