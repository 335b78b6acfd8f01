"""The sending end of a tuned link. Rewrite the three modem functions for your modem."""

import time
from binascii import hexlify, unhexlify

from machine import UART

from modemtune.link import LinkTuner
from modemtune.schemes import Objective, rate_table
from modemtune.session.sender import Sender
from modemtune.session.terms import Terms
from modemtune.store import Store

# These two lines must be the same at both ends.
SCHEMES = rate_table([80, 5120, 2560, 1280, 640, 10240], objective=Objective(1024, preamble_ms=100))
TERMS = Terms(SCHEMES, safe=0, round_trip_ms=3000)

uart = UART(1, 9600, timeout=20)  # readline waits this long for each byte; with 0 it splits lines


def send_control(message):
    """Send 8 bytes on the modem's robust channel."""
    uart.write(b"CONTROL %s\n" % hexlify(message))


def read_control():
    """Return a message that has arrived on the robust channel, or None."""
    line = uart.readline()
    return unhexlify(line[8:24]) if line and line.startswith(b"CONTROL ") else None


def send_data(scheme, packet):
    """Send a packet, and return when it has left the modem."""
    uart.write(b"DATA %d %s\n" % (scheme, hexlify(packet)))
    time.sleep_ms(100 + 8000 * len(packet) // SCHEMES.rate(scheme))


def next_payload():
    """Return your application's next 126 bytes."""
    return bytes(126)


tuner = LinkTuner(SCHEMES, seed=1)
store = Store("link.state")
store.restore(tuner)
sender = Sender(tuner, TERMS)

while True:
    try:
        if answer := read_control():
            sender.hear(answer, time.ticks_ms())
        if announcement := sender.announce(time.ticks_ms()):
            send_control(announcement)
        elif (tag := sender.tag(time.ticks_ms())) is not None:
            send_data(sender.scheme, tag.to_bytes(2, "big") + next_payload())
        else:
            store.save_if_due(tuner, time.ticks_ms())
            time.sleep_ms(100)
    except (OSError, ValueError) as error:  # a full disk or a garbled line must not end the link
        print(error)
