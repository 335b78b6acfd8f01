"""The receiving end, for a modem that must be told the scheme. Rewrite its three functions."""

import time
from binascii import hexlify, unhexlify

from machine import UART, Pin

from modemtune import scenario
from modemtune.session.receiver import Receiver
from modemtune.session.terms import Terms

TERMS = Terms(scenario.schemes, scenario.safe, scenario.round_trip_ms, scenario.silence_ms)

# Name your board's pins. readline waits `timeout` ms for each byte; with 0 it splits lines.
uart = UART(1, 9600, tx=Pin(4), rx=Pin(5), timeout=100)


def send_control(message):
    """Send 8 bytes on the modem's robust channel."""
    uart.write(b"CONTROL %s\n" % hexlify(message))


def set_scheme(scheme):
    """Make the modem receive data on this scheme."""
    uart.write(b"LISTEN %d\n" % scheme)


def read_modem():
    """Wait a moment, and return b"CONTROL" or b"DATA" with the bytes that arrived, or Nones."""
    words = (uart.readline() or b"").split()
    return (words[0], unhexlify(words[1])) if len(words) == 2 else (None, None)


def use_payload(payload):
    """Hand 126 bytes to your application."""


receiver = Receiver(TERMS)
scheme = None

while True:
    try:
        kind, data = read_modem()
        if kind == b"CONTROL" and (answer := receiver.hear(data, time.ticks_ms())):
            send_control(answer)
        elif kind == b"DATA":
            receiver.count(int.from_bytes(data[:2], "big"))
            use_payload(data[2:])
        if (wanted := receiver.listen(time.ticks_ms())) != scheme:
            set_scheme(wanted)
            scheme = wanted
    except (OSError, ValueError) as error:  # a garbled line must not end the link
        print(error)
